// Makes a valid file from a seed, and then damages it.
import { parquetWriteBuffer } from "hyparquet-writer";
import { Batch } from "../../src/data/batch.ts";
import { parseJson } from "../../src/data/json_read.ts";
import { assemble } from "../../src/formats/parquet/assemble.ts";
import { ParquetEncoder } from "../../src/formats/parquet/encoder.ts";
import { DATE, decimalType, TIMESTAMP } from "../../src/formats/parquet/types.ts";
import { utf8 } from "../support/formats.ts";

const pick = (random, items) => items[random(items.length)];
const list = (length, make) => Array.from({ length }, (_, index) => make(index));

const PIECES = [...'ab ,;\t\n\r"\\{}[]:é東😀\x01', "Total", "null", "a run of more than sixteen bytes"];
const text = (random) => list(random(pick(random, [2, 4, 12])), () => pick(random, PIECES)).join("");

/** Each makes the values of one column. */
const KINDS = {
  INT32: (random) => random(2000) - 1000,
  INT64: (random) => BigInt(random(2 ** 31)) ** BigInt(random(3)),
  DOUBLE: (random) => (random(2 ** 31) - 2 ** 30) / pick(random, [1, 100, 3, 1e12]),
  BOOLEAN: (random) => random(2) === 0,
  STRING: (random) => random(2) ? pick(random, ["a", "b", "2026-03-04"]) : text(random),
  TIMESTAMP: (random) => new Date(random(2 ** 31) * 1000),
  JSON: function nested(random, depth = 0) {
    const inner = () =>
      depth < 3 && random(3) === 0 ? nested(random, depth + 1) : pick(random, [1.5, null, text(random)]);
    return random(2)
      ? list(random(3), inner)
      : Object.fromEntries(list(random(3), () => [pick(random, [..."abé"]), inner()]));
  },
};

function table(random) {
  const rowCount = random(pick(random, [4, 100, 400]));
  return list(1 + random(pick(random, [3, 12])), (index) => {
    const type = pick(random, Object.keys(KINDS)), gaps = pick(random, [0, 0, 1, 9]);
    return { name: `c${index}`, type, data: list(rowCount, () => random(10) < gaps ? null : KINDS[type](random)) };
  });
}

const plain = (value) =>
  typeof value === "bigint" ? Number(value) : value instanceof Date ? value.toISOString() : value;
const rowsOf = (columns) => columns[0].data.map((_, row) => columns.map(({ data }) => plain(data[row])));

function csv(random, columns) {
  const quotesAll = random(4) === 0, delimiter = pick(random, [..."\t;,,,"]);
  const cell = (value) => {
    const spelt = value === null ? "" : typeof value === "object" ? JSON.stringify(value) : String(value);
    return quotesAll || /[",;\t\r\n]/.test(spelt) ? `"${spelt.replaceAll('"', '""')}"` : spelt;
  };
  const lines = [columns.map(({ name }) => name), ...rowsOf(columns)].map((row) => row.map(cell).join(delimiter));
  const options = pick(random, [{}, {}, { extra_rows: "keep" }, { ragged: true }, { quotes: "none" }, {
    nulls: ["a"],
  }]);
  return { format: "csv", options, bytes: utf8(lines.join(pick(random, ["\n", "\n", "\r\n", "\r"]))) };
}

function json(random, columns) {
  const isArray = random(3) === 0, indent = isArray ? random(3) : 0, isShuffled = random(3) === 0;
  const records = rowsOf(columns).map((row) => {
    const members = row.map((value, index) => [columns[index].name, value]).filter(([, value]) =>
      value !== null || random(2)
    );
    return JSON.stringify(Object.fromEntries(isShuffled && random(2) ? members.reverse() : members), null, indent);
  });
  const all = isArray ? `[${records.join(",\n")}]` : records.join("\n");
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return {
    format: isArray ? "json" : "jsonl",
    options: {},
    bytes: utf8(random(3) ? all : all.replace(/[^\0-~]/g, escape)),
  };
}

/** What the other writer lacks: pages of version 1, the codecs of zlib, nested columns and more types. */
async function ownParquet(random, columns) {
  const others = { INT32: [DATE, decimalType(9, 2), decimalType(30, 2)], TIMESTAMP: [TIMESTAMP] };
  const typed = columns.map(({ name, type, data }) => {
    const leaf = pick(random, [undefined, ...others[type] ?? []]);
    const valueOf = (value) =>
      leaf === DATE && value !== null ? plain(new Date(value * 864e5)).slice(0, 10) : plain(value);
    return { name, leaf, values: data.map((value) => parseJson(JSON.stringify(valueOf(value)).replace(".000Z", "Z"))) };
  });
  const records = typed[0].values.map((_, row) => new Map(typed.map(({ name, values }) => [name, values[row]])));
  const inputTypes = new Map(typed.map(({ name, leaf }) => [name, leaf ? [leaf] : []]));
  const encoder = new ParquetEncoder(
    { compression: pick(random, ["none", "none", "snappy", "zstd", "gzip"]) },
    [],
    inputTypes,
  );
  const spool = Deno.makeTempFileSync(), bytes = [];
  Deno.writeFileSync(spool, records.length > 0 ? encoder.encode(Batch.of(records)) : encoder.end(true));
  for await (const part of assemble(spool)) bytes.push(part.slice());
  Deno.removeSync(spool);
  return { format: "parquet", options: {}, bytes: await new Blob(bytes).bytes() };
}

function parquet(random, columnData) {
  if (random(2)) return ownParquet(random, columnData);
  const codec = pick(random, ["UNCOMPRESSED", "SNAPPY"]), rowGroupSize = pick(random, [70, 1000]);
  const file = parquetWriteBuffer({ columnData, codec, rowGroupSize, pageSize: pick(random, [200, 2 ** 20]) });
  return { format: "parquet", options: {}, bytes: new Uint8Array(file) };
}

export const MAKERS = { csv, json, parquet };

const AWKWARD_BYTES = [...utf8('"""\\\\,,\n\n\r{}[]:-.0e u'), 0, 1, 0x7f, 0x80, 0xc3, 0xed, 0xf4, 0xff];

/** A binary file mostly keeps its length, or else nothing in it would be found. */
function damage(random, bytes, isBinary) {
  const at = random(bytes.length), end = Math.min(at + 1 + random(40), bytes.length);
  const byte = random(2) ? pick(random, AWKWARD_BYTES) : bytes[at] ^ 1 << random(8);
  const spliced = (from, to, middle) => Uint8Array.from([...bytes.subarray(0, from), ...middle, ...bytes.subarray(to)]);
  switch (isBinary && random(20) ? random(3) : random(7)) {
    case 0:
    case 1:
      return bytes.fill(byte, at, at + 1);
    case 2:
      return bytes.copyWithin(random(bytes.length), at, end);
    case 3:
      return spliced(at, at, list(pick(random, [1, 1, 2, 64, 300]), () => byte));
    case 4:
      return spliced(at, random(2) ? at + 1 : end, []);
    case 5:
      return spliced(at, at, bytes.subarray(at, end));
    default:
      return bytes.slice(0, at);
  }
}

/** `cuts` are where the blocks of a text format end. */
export async function inputOf(reader, random) {
  const input = await MAKERS[reader](random, table(random));
  for (let count = random(5); count > 0; count--) input.bytes = damage(random, input.bytes, reader === "parquet");
  return { ...input, cuts: list(random(4), () => random(input.bytes.length)).sort((a, b) => a - b) };
}
