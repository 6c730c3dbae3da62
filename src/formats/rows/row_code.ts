import { ByteWriter } from "../../bytes/bytes.ts";
import type { Column } from "../../data/column.ts";
import { QUOTE } from "../format.ts";
import { endOfPlain } from "./words.ts";

/** How the bytes of an ordinary cell become those of the output. `writeText` is the column's own method, unchecked. */
export type Copy = keyof typeof COPIES | "writeText";

/** The rows of a chunk, `stride` marks each. */
export interface MarkedRows {
  bytes: Uint8Array;
  view: DataView;
  marks: Int32Array;
  stride: number;
}

export type CellWriter = (column: Column, row: number, out: ByteWriter) => void;

/** What compiled code works on. */
export interface RowSource {
  rows: MarkedRows;
  /** By column, for those whose cells lie apart from `rows`. */
  ownRows: (MarkedRows | undefined)[];
  columns: Column[];
  /** For cells that are not copied. */
  writeCell: CellWriter;
}

/** One field to write, or `width` neighbours that are copied as one. Without a `copy`, all cells go to `writeCell`. */
export interface Step {
  column: number;
  prefix: string;
  copy: Copy | undefined;
  mark: number;
  width: number;
  delimiters: number;
}

/** As a step's `mark`: the column has its `ownRows`, whose first two marks are the cell. */
export const OWN_ROWS = -1;

/** Writes some fields of one row. */
export type Part = (source: RowSource, row: number, out: ByteWriter) => void;

const compiled = new Map<string, Part>();

export function partFor(steps: Step[]): Part {
  const key = JSON.stringify(steps);
  if (compiled.size > 4096) compiled.clear();
  return compiled.getOrInsertComputed(key, () => compilePart(steps));
}

/** Copies from `start` to `end`: 16 bytes whatever the length, as a loop's end would be mispredicted. */
const COPY = `
  target.setFloat64(at, source.getFloat64(start, true), true);
  target.setFloat64(at + 8 | 0, source.getFloat64(start + 8 | 0, true), true);
  for (i = 16; i < end - start; i += 8) target.setFloat64(at + i | 0, source.getFloat64(start + i | 0, true), true);
  at = at + end - start | 0;`;

const QUOTED_COPY = `target.setUint8(at++, ${QUOTE}); ${COPY} target.setUint8(at++, ${QUOTE});`;

/** Each leaves the block `ordinary` for a cell that is not. */
const COPIES = {
  csvTextToJson: () => `
    if (--end < start) break ordinary;
    if (bytes[start] === ${QUOTE} && endOfPlain(source, ++start, --end, 0) < end) break ordinary;
    ${QUOTED_COPY}`,
  csvNumberToJson: () => `
    if (bytes[start] === ${QUOTE}) { start++; end--; }
    i = start + (bytes[start] === 0x2d) | 0;
    if (--end - i > 15) break ordinary;
    if (bytes[i] === 0x30) byte = bytes[++i];
    else if (bytes[i] - 0x31 >>> 0 < 9) do byte = bytes[++i]; while (byte - 0x30 >>> 0 < 10);
    else break ordinary;
    if (byte === 0x2e && i + 1 < end) do byte = bytes[++i]; while (byte - 0x30 >>> 0 < 10);
    if (i !== end) break ordinary;
    ${COPY}`,
  // Quotes stay only around text that needs them.
  csvToCsv: (delimiters: number) => `
    end--;
    if (bytes[start] === ${QUOTE}) {
      if ((i = endOfPlain(source, start + 1, end - 1, ${delimiters})) >= end - 1) { start++; end--; }
      else if (bytes[i] !== ${delimiters & 0xff} && bytes[i] !== ${QUOTE}) break ordinary;
    }
    ${COPY}`,
  // No cell of the chunk has quotes.
  bareCsvToCsv: () => `end--; ${COPY}`,
  jsonToJson: () => `if (end <= start) break ordinary; ${COPY}`,
  // With no escapes, it is only the delimiter that a string can hold.
  jsonToCsv: (delimiters: number) => `
    if (end <= start || (byte = bytes[start]) > 0x39) break ordinary;
    if (byte === ${QUOTE} && endOfPlain(source, start + 1, end - 1, ${delimiters}) >= end - 1) { start++; end--; }
    ${COPY}`,
  // These are for columns in which no cell needs quotes or escapes. An empty one may be a null.
  plainTextToCsv: () => COPY,
  plainTextToJson: () => `if (end === start) break ordinary; ${QUOTED_COPY}`,
};

/** Only numbers enter the code. */
function compilePart(steps: Step[]): Part {
  const prefixes = steps.map(({ prefix: text }) => {
    const prefix = new ByteWriter();
    prefix.text(text);
    return prefix;
  });
  const room = `${prefixes.reduce((sum, prefix) => sum + prefix.at + 2, 0)} + length | 0`;
  const copied = steps.filter(({ copy }) => copy && copy !== "writeText");
  const own = copied.filter(({ mark }) => mark === OWN_ROWS)
    .map(({ column }) =>
      `const { bytes: bytes${column}, view: source${column}, marks: marks${column}, stride: stride${column} } = writer.ownRows[${column}];`
    );
  const markAt = (column: number, mark: number, offset: number) =>
    mark === OWN_ROWS ? `marks${column}[row * stride${column} + ${offset} | 0]` : `marks[base + ${mark + offset} | 0]`;
  const lengths = copied
    .map(({ column, mark, width }) => `Math.max(${markAt(column, mark, width)} - ${markAt(column, mark, 0)} | 0, 0)`);
  const body = steps.map(({ column, copy, mark, width, delimiters }, index) => {
    const { view, at: length } = prefixes[index];
    const words = Array.from(
      { length: Math.ceil(length / 4) },
      (_, i) => `target.setInt32(at + ${4 * i} | 0, ${view.getInt32(4 * i, true)}, true);`,
    );
    const ordinary = !copy || copy === "writeText" ? "" : `ordinary: {
      ${mark === OWN_ROWS ? `const source = source${column}, bytes = bytes${column};` : ""}
      start = ${markAt(column, mark, 0)};
      end = ${markAt(column, mark, width)};
      ${COPIES[copy](delimiters)}
      break cell;
    }`;
    const cells = `writer.columns[${column}]`;
    return `${words.join("")}
      at = at + ${length} | 0;
      cell: {
        ${ordinary}
        out.at = at;
        ${copy === "writeText" ? `${cells}.writeText(row, out)` : `writer.writeCell(${cells}, row, out)`};
        out.reserve(room);
        target = out.view;
        at = out.at;
      }`;
  });
  return new Function(
    "endOfPlain",
    `return function writePart(writer, row, out) {
      const { bytes, view: source, marks, stride } = writer.rows, base = row * stride | 0;
      ${own.join("\n")}
      const length = ${lengths.join(" + ") || 0} | 0;
      const room = ${room};
      out.reserve(room);
      let target = out.view, at = out.at, start = 0, end = 0, i = 0, byte = 0;
      ${body.join("\n")}
      out.at = at;
    };`,
  )(endOfPlain);
}
