import type { Scope } from "../../contracts/context.ts";
import type { Expression, Template } from "../../contracts/options.ts";
import type { Report } from "../../contracts/output.ts";
import type { Batch } from "../../data/batch.ts";
import { compile, type Compiled } from "../../expr/compile.ts";
import { rowsOutside, visitRows } from "../../expr/rows.ts";
import { type CompiledTemplate, compileTemplate } from "../../expr/template.ts";
import { RecordError } from "../../util/errors.ts";

/** Records that all write to one table, or all empty it. */
export interface Part {
  table: string;
  truncates: boolean;
  records: Batch;
}

/** Applies the sink's options `table` and `truncate`. */
export class TableRouter {
  /** The option `table`, as the flow has it. */
  readonly spelling: string;
  readonly #table: CompiledTemplate;
  readonly #truncate?: Compiled;

  constructor({ table, truncate }: { table: Template; truncate?: Expression }, scope: Scope) {
    this.#table = compileTemplate(table, scope);
    this.#truncate = truncate && compile(truncate, scope);
    this.spelling = this.#table.constant ?? this.#table.typed.source;
  }

  /** The records in their order, cut wherever the table or the kind of work changes. */
  partsOf(input: Batch, report: Report): Part[] {
    const { constant } = this.#table;
    if (constant !== undefined && (!this.#truncate || input.size === 0)) {
      return [{ table: constant, truncates: false, records: input }];
    }
    const failed: number[] = [];
    const noting: Report = { ...report, fail: (_, row, error) => (failed.push(row), report.fail(input, row, error)) };
    const truncating = new Set(this.#truncate?.partition(input, noting).matched.rows);
    const batch = rowsOutside(input, failed.sort((a, b) => a - b)), tableOf = this.#table.bind(batch, report);
    const runs: { table: string; truncates: boolean; rows: number[] }[] = [];
    visitRows(batch, report, (row) => {
      const table = tableOf(row), truncates = truncating.has(row), last = runs.at(-1);
      if (last?.table === table && last.truncates === truncates) last.rows.push(row);
      else runs.push({ table: this.#checked(table), truncates, rows: [row] });
    });
    return runs.map(({ rows, ...run }) => ({ ...run, records: input.select(Int32Array.from(rows)) }));
  }

  #checked(table: string): string {
    if (table.trim() !== "" && !table.includes("\0")) return table;
    throw new RecordError(`\`table: ${this.spelling}\` gives ${JSON.stringify(table)}, which can't name a table`);
  }
}

/** Joins parts as far as the order within each table allows. Names that differ only in case may be of one table. */
export function byTable(parts: readonly Part[]): Part[] {
  const groups: Part[][] = [], latest = new Map<string, Part[]>();
  for (const part of parts) {
    const name = part.table.toLowerCase().replace(/^.*\.|"/g, ""), group = latest.get(name);
    if (group?.[0].table === part.table && group[0].truncates === part.truncates) group.push(part);
    else latest.set(name, groups[groups.push([part]) - 1]);
  }
  return groups.map((group) => {
    const rows = Int32Array.from(group.flatMap(({ records }) => [...records.rows]));
    return { ...group[0], records: group[0].records.select(rows) };
  });
}
