import { countByte } from "../../kernels/search.ts";
import { kernels } from "../../kernels/built/csv_read.ts";
import { addressOf, type KernelArena, makeIn, withScratch } from "../../kernels/memory.ts";
import { RecordError } from "../../util/errors.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { Shape } from "../../data/shape.ts";
import { CsvRows } from "../csv/cells.ts";
import type { CsvDialect } from "../csv/dialect.ts";
import { type Chunk, cutAtLine, type Encoder, LF, newlineOf, type Reader } from "../format.ts";
import type { Writer } from "../format_type.ts";
import type { WriteOptions } from "../options.ts";
import { plainFraming } from "../rows/framing.ts";
import { withColumns } from "../rows/with_columns.ts";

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
    const offsets = makeIn(arena, (arena) => findLines(chunk, dialect.newline, arena));
    const lineEnd = offsets.length > 0 ? chunk.bytes.indexOf(dialect.newline, offsets.at(-1)! - 1) + 1 : chunk.start;
    const end = chunk.isLast ? chunk.end : lineEnd;
    return {
      backing: {
        rowCount: offsets.length / 2,
        shapes: [Shape.of([FIELD])],
        hasFixedColumns: true,
        column: () => new CsvRows(chunk, offsets, offsets.length / 2, dialect, { mayBeDoubled: false }).column(0),
      },
      startOf: (row) => offsets[2 * row],
      endOf: (row) => offsets[2 * row + 1] - 1,
      bad: [],
      end,
      lines: offsets.length / 2,
    };
  },
  overrunHint: "Check that the input is text, with line ends",
};

/** Each line's offsets as `CsvRows` has them. The last line counts only if it has an end, or the input does. */
function findLines({ bytes, start, end, isLast }: Chunk, newline: number, arena: KernelArena): Int32Array {
  return withScratch((scratch) => {
    const text = scratch.import(bytes.subarray(0, end + 1)), endedLines = countByte(text, start, end, newline);
    const offsets = arena.int32(2 * endedLines + 2);
    const count = kernels.indexLines(addressOf(text), start, end, newline, isLast, addressOf(offsets));
    return offsets.subarray(0, 2 * count);
  });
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
