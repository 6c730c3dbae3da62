// Reads one input twice, with other bytes around its blocks and in all free memory. The outcomes differ if anything
// outside a block counts. A trap, or any error but one for the user, is a fault too.
import assert from "node:assert/strict";
import { seeded } from "../../bench/data.ts";
import { PADDING } from "../../src/bytes/bytes.ts";
import { toJson } from "../../src/data/json_write.ts";
import { countedLineage } from "../../src/data/lineage.ts";
import { compile } from "../../src/expr/compile.ts";
import { chunkOf, Decoder } from "../../src/formats/blocks/decoder.ts";
import { formatOf } from "../../src/formats/mod.ts";
import { bytesAt, fillInside, KernelArena, withScratch } from "../../src/kernels/memory.ts";
import { SoharaError } from "../../src/util/errors.ts";
import { LocalFile } from "../../src/storage/local/random_access.ts";
import { scope } from "../expr/support.ts";
import { readerOf } from "../support/formats.ts";
import { inputOf } from "./inputs.ts";

class FilledArena extends KernelArena {
  constructor(readonly filler) {
    super();
  }

  override reserve(size) {
    const address = super.reserve(size);
    fillInside(bytesAt(address, Math.min(size, 2 ** 20) + PADDING), this.filler);
    return address;
  }
}

function* textPieces({ format, options, bytes, cuts }, arena, note) {
  const decoder = new Decoder(readerOf(format, options), { source: "in", position: 0, file: "in" }, note);
  for (const [index, end] of [...cuts, bytes.length].entries()) {
    const part = bytes.subarray(cuts[index - 1] ?? 0, end), block = arena.bytes(part.length + PADDING);
    block.set(part);
    const piece = decoder.decode(chunkOf(block, part.length, index === cuts.length, true), arena);
    if (piece) yield piece;
    if (piece?.rejects.at(-1)?.isFatal) return;
  }
}

/** A damaged footer may promise any number of rows, which cost nothing to store if they are all null. */
const MOST_ROWS = 100_000;

async function* parquetPieces({ bytes }, arena) {
  const reader = await formatOf("parquet").wholeFileReader(), path = Deno.makeTempFileSync();
  Deno.writeFileSync(path, bytes);
  using file = new LocalFile(Deno.openSync(path));
  Deno.removeSync(path);
  for await (const part of (await reader.open(file, "in", {})).parts(0, () => arena)) {
    if (part.firstRow + part.rowCount > MOST_ROWS) return;
    yield { batch: reader.decode(part, countedLineage("in", 0, 0), arena, arena), rejects: [] };
  }
}

const condition = compile({ source: "c0 == 'a' or c0 > 0" }, scope), lenient = new TextDecoder();

async function outcomeOf(input, filler) {
  withScratch((scratch) => fillInside(scratch.bytes(2 ** 21), filler));
  const arena = new FilledArena(filler), outcome = [], note = (message) => outcome.push(message);
  const report = { fail: (_, row, error) => note(`${row}: ${error.message}`), read() {} };
  try {
    for await (
      const { batch, rejects } of (input.format === "parquet" ? parquetPieces : textPieces)(input, arena, note)
    ) {
      for (const { error, raw } of rejects) outcome.push(error.message, raw);
      for (const format of ["jsonl", "csv", "parquet"]) {
        note(lenient.decode((await formatOf(format).writer({})).encoder.encode(batch, report)));
      }
      if (batch.has("c0")) note(condition.partition(batch, report).matched.rows.join());
      for (const row of batch.rows) note(toJson(batch.record(row)));
    }
  } catch (error) {
    if (!(error instanceof SoharaError)) throw error;
    note(error.message);
  } finally {
    arena.reset();
  }
  return outcome;
}

const FILLERS = [...new TextEncoder().encode('"\\,1]}\n'), 0, 0x80, 0xff];

export async function check(reader, seed) {
  // The first numbers of neighbouring seeds are alike.
  const random = seeded(Math.imul(seed, 0x9e3779b1)), input = await inputOf(reader, random);
  const first = random(FILLERS.length);
  const second = (first + 1 + random(FILLERS.length - 1)) % FILLERS.length;
  assert.deepEqual(await outcomeOf(input, FILLERS[first]), await outcomeOf(input, FILLERS[second]));
}
