import { RecordError } from "../core/errors.ts";
import { ByteWriter } from "../core/bytes.ts";
import { Shape } from "../core/shape.ts";
import { CsvRows } from "./csv/cells.ts";
import type { CsvDialect } from "./csv/dialect.ts";
import { CR, cutAtLine, type Encoder, LF, newlineOf, type Reader } from "./format.ts";
import { plainFraming } from "./framing.ts";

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
  scan(chunk, dialect) {
    const text = chunk.bytes.subarray(0, chunk.end);
    const found: number[] = [];
    let at = chunk.start;
    while (at < text.length) {
      let end = text.indexOf(dialect.newline, at);
      if (end < 0 && !chunk.isLast) break;
      if (end < 0) end = text.length;
      found.push(at, end > at && text[end - 1] === CR ? end : end + 1);
      at = Math.min(end + 1, text.length);
    }
    const marks = Int32Array.from(found);
    return {
      backing: {
        rowCount: marks.length / 2,
        shapes: [Shape.of([FIELD])],
        hasFixedColumns: true,
        column: () => new CsvRows(chunk, marks, dialect, true).column(0),
      },
      startOf: (row) => marks[2 * row],
      endOf: (row) => marks[2 * row + 1] - 1,
      bad: [],
      end: at,
      lines: marks.length / 2,
      mayBeNonAscii: true,
    };
  },
  overrunHint: "Check that the input is text, with line ends",
};

/** Writes each record's `line`, or its only field, or the record itself where it is no object. */
export const textEncoder: Encoder = {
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
