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

/** What all chunks of one dialect share. */
interface Table {
  indexes: Map<string, number>;
  shapes: Shape[];
  /** Rows that are kept as text are scanned again later, and must all come back then. */
  ofRecords: CsvDialect;
}

const tables = new WeakMap<CsvDialect, Table>();

function tableOf({ layout: _, restingState: __, ...ofRecords }: CsvDialect): Table {
  const indexes = new Map(ofRecords.columns.flatMap(({ name }, index) => name === null ? [] : [[name, index]]));
  return { indexes, shapes: indexes.size ? [Shape.of([...indexes.keys(), ...ofRecords.absent ?? []])] : [], ofRecords };
}

/** Finds the records of a chunk. */
export function scanCsv(chunk: Chunk, dialect: CsvDialect, state: number, arena: Arena, memory?: unknown): Scan {
  const indexer = new RowIndexer(chunk, dialect);
  indexer.run(arena);
  const { offsets, stride, requoted } = indexer, { indexed } = indexer;
  const rows = new CsvRows(indexed, offsets, indexer.rowCount, dialect, indexer.quoting);
  const firstOffset = (row: number) => offsets[row * stride],
    lastOffset = (row: number) => offsets[row * stride + stride - 1] - 1;
  const startOf = requoted.size
    ? (row: number) => requoted.get(firstOffset(row))?.start ?? firstOffset(row)
    : firstOffset;
  const endOf = requoted.size ? (row: number) => requoted.get(firstOffset(row))?.end ?? lastOffset(row) : lastOffset;
  let { rowCount, bad, at: end, fatal } = indexer;

  const { layout } = dialect, { indexes, shapes, ofRecords } = tables.getOrInsertComputed(dialect, tableOf);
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

  return {
    ...extras,
    backing: {
      rowCount,
      shapes,
      hasFixedColumns: indexes.size > 0,
      column: (name) => indexes.has(name) ? rows.column(indexes.get(name)!) : NULL_COLUMN,
      csv: { dialect: ofRecords, texts: (wanted, arena) => rows.wholeRows(wanted, arena) },
    },
    startOf,
    endOf,
    bad,
    end,
    lines: dialect.newline === LF && indexer.hasLineEach && end === indexer.at ? indexer.rowCount : undefined,
    fatal,
  };
}
