import { type Arena, enlarged } from "../../bytes/arena.ts";
import { RecordError } from "../../util/errors.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { Shape } from "../../data/shape.ts";
import { CsvRows } from "../csv/cells.ts";
import type { CsvDialect } from "../csv/dialect.ts";
import { type Chunk, CR, cutAtLine, type Encoder, LF, newlineOf, type Reader } from "../format.ts";
import type { Writer } from "../format_type.ts";
import type { WriteOptions } from "../options.ts";
import { plainFraming } from "../rows/framing.ts";
import { withColumns } from "../rows/with_columns.ts";
import { EVERY_BYTE, firstHit, HIGH_BITS } from "../rows/words.ts";

const FIELD = "line";

/** Lines are a CSV of one column in which nothing is special. */
export const textReader: Reader<CsvDialect> = {
  cutter: () => cutAtLine,
  head: (chunk) => ({
    end: chunk.start,
    dialect: {
      newline: newlineOf(chunk),
      delimiter: LF,
      quotes: "none",
      isSpaced: false,
      isRagged: false,
      nulls: [],
      columns: [{ name: FIELD, type: "string" }],
    },
  }),
  scan(chunk, dialect, _state, arena) {
    const { offsets, end, seen } = findLines(chunk, dialect.newline, arena);
    return {
      backing: {
        rowCount: offsets.length / 2,
        shapes: [Shape.of([FIELD])],
        hasFixedColumns: true,
        column: () => new CsvRows(chunk, offsets, offsets.length / 2, dialect, true, true).column(0),
      },
      startOf: (row) => offsets[2 * row],
      endOf: (row) => offsets[2 * row + 1] - 1,
      bad: [],
      end,
      lines: offsets.length / 2,
      mayBeNonAscii: (seen & HIGH_BITS) !== 0,
    };
  },
  overrunHint: "Check that the input is text, with line ends",
};

/** Each line's field offsets as `CsvRows` has them, where the last whole one ends, and all the words read ORed together. */
function findLines(chunk: Chunk, newline: number, arena: Arena): { offsets: Int32Array; end: number; seen: number } {
  const { bytes, view, end, isLast } = chunk, newlines = Math.imul(newline, EVERY_BYTE);
  let offsets = arena.int32(Math.min(end - chunk.start >> 4, 2 ** 16) + 2), count = 0, start = chunk.start, seen = 0;
  while (start < end) {
    let at = start, hits = 0;
    for (; at < end; at = at + 4 | 0) {
      const word = view.getInt32(at, true);
      seen |= word;
      if ((hits = (word ^ newlines) - EVERY_BYTE & ~word & HIGH_BITS) !== 0) break;
    }
    at = hits === 0 ? end : Math.min(at + firstHit(hits), end);
    if (at === end && !isLast) break;
    if (count + 2 > offsets.length) offsets = enlarged(offsets, count + 2, arena);
    offsets[count++] = start;
    offsets[count++] = at > start && bytes[at - 1] === CR ? at : at + 1;
    start = Math.min(at + 1, end);
  }
  return { offsets: offsets.subarray(0, count), end: start, seen };
}

export function textWriter({ columns }: WriteOptions): Writer {
  return { encoder: withColumns(columns, textEncoder) };
}

/** Writes each record's `line`, or its only field, or the record itself where it is no object. */
const textEncoder: Encoder = {
  ...plainFraming,
  encode(batch, report) {
    const out = new ByteWriter(64 * batch.size, batch.arena);
    const columns = batch.backing.shapes.map((shape) => {
      if (shape === Shape.BARE) return batch.whole();
      if (shape.has(FIELD)) return batch.column(FIELD);
      return shape.names.length === 1 ? batch.column(shape.names[0]) : undefined;
    });
    for (const row of batch.rows) {
      const column = columns[batch.backing.shapeOf?.[row] ?? 0];
      if (column) {
        column.writeText(row, out);
        out.byte(LF);
      } else {
        report.fail(
          batch,
          row,
          new RecordError("text output needs a field `line`, or a single field; set one with `map`"),
        );
      }
    }
    return out.written();
  },
};
