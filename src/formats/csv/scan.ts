import type { Arena } from "../../bytes/arena.ts";
import { NULL_COLUMN } from "../../data/column.ts";
import { Shape } from "../../data/shape.ts";
import { type Chunk, LF, type Scan } from "../format.ts";
import { CsvRows } from "./cells.ts";
import type { CsvDialect } from "./dialect.ts";
import { ExtraRows } from "./extra_rows.ts";
import { blankMemory, type Memory } from "./memory.ts";
import { RowIndexer } from "./scanner.ts";

/** The states of a scan. In the resting one, a chunk of records reads alike without the `Memory` of those before. */
const FIRST = 0, IN_ORDER = 2;
export const RESTING = 1;

/** Finds the records of a chunk. */
export function scanCsv(chunk: Chunk, dialect: CsvDialect, state: number, arena: Arena, memory?: unknown): Scan {
  const indexer = new RowIndexer(chunk, dialect);
  indexer.run(arena);
  const { offsets, stride, requoted } = indexer, { indexed } = indexer;
  const rows = new CsvRows(indexed, offsets, indexer.rowCount, dialect, indexer.mayHaveDoubledQuotes);
  const firstOffset = (row: number) => offsets[row * stride],
    lastOffset = (row: number) => offsets[row * stride + stride - 1] - 1;
  const startOf = requoted.size
    ? (row: number) => requoted.get(firstOffset(row))?.start ?? firstOffset(row)
    : firstOffset;
  const endOf = requoted.size ? (row: number) => requoted.get(firstOffset(row))?.end ?? lastOffset(row) : lastOffset;
  let { rowCount, bad, at: end, fatal } = indexer;

  // Rows that are kept as text are scanned again later, and must all come back then.
  const { layout, restingState: _, ...ofRecords } = dialect;
  let extras: Pick<Scan, "skipped" | "carry"> = {};
  if (layout) {
    const before = memory ? structuredClone(memory as Memory) : blankMemory(layout, state === FIRST);
    const scanned = { rows, rowCount, startOf, bad, end, afterBlanks: indexer.afterBlanks };
    const finder = new ExtraRows(fatal ? { ...chunk, isLast: true } : chunk, scanned, dialect, layout, before);
    finder.run();
    ({ rowCount, bad, end } = finder.remove());
    fatal = finder.fatal ?? fatal;
    const carry = () => {
      const memory = finder.memoryAfter();
      return { memory, state: memory.sums.room > 0 || memory.isAfterExtra ? IN_ORDER : RESTING };
    };
    extras = { skipped: finder.skipped, carry };
  }

  const indexes = new Map(dialect.columns.flatMap(({ name }, index) => name === null ? [] : [[name, index]]));
  return {
    ...extras,
    backing: {
      rowCount,
      shapes: indexes.size ? [Shape.of([...indexes.keys(), ...dialect.absent ?? []])] : [],
      hasFixedColumns: indexes.size > 0,
      column: (name) => indexes.has(name) ? rows.column(indexes.get(name)!) : NULL_COLUMN,
      csv: {
        dialect: ofRecords,
        writeRow: (row, out) => out.copyText(indexed.view, firstOffset(row), lastOffset(row)),
      },
    },
    startOf,
    endOf,
    bad,
    end,
    lines: dialect.newline === LF && indexer.hasLineEach && end === indexer.at ? indexer.rowCount : undefined,
    fatal,
  };
}
