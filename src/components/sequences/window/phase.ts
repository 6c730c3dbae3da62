import type { StepContext } from "../../../contracts/context.ts";
import type { MemoryLimits } from "../../../contracts/memory_limits.ts";
import type { Report } from "../../../contracts/output.ts";
import { Batch } from "../../../data/batch.ts";
import type { Column } from "../../../data/column.ts";
import { Compiled } from "../../../expr/compile.ts";
import type { FieldName } from "../../../expr/field_name.ts";
import { CountRecords } from "../../grouping/counts.ts";
import type { GroupTable, Layout } from "../../grouping/group_table.ts";
import { PartialReader } from "../../grouping/partial.ts";
import { setField } from "../../records/edit.ts";
import type { WindowCall } from "./calls.ts";
import { byRow, type WindowFunction, type WindowInput } from "./function.ts";
import { Guards } from "./guards.ts";
import { Moving } from "./moving.ts";
import { Lag, Lead } from "./offsets.ts";
import { type Formula, type Phase, WHOLE_RECORD } from "./program.ts";
import { Rank } from "./ranks.ts";
import { Running, Total } from "./reductions.ts";

/** One batch on its way through the phases. Its arrays and columns are by row. */
export interface Progress {
  /** With the fields that have been set, and without the rows that have failed. */
  batch: Batch;
  ids: Int32Array;
  peers?: Float64Array;
  /** By the titles of the calls. */
  results: Map<string, Column>;
  /** What each assignment has set. */
  assigned: Column[];
}

type Evaluate = (progress: Progress, report: Report) => Column;

/** A `Phase` at run time. */
export class PhaseRunner {
  readonly functions: WindowFunction[];
  /** Its functions and its guards. */
  readonly parts: Pick<WindowFunction, "open" | "reductions" | "reducer" | "byteSize">[];
  readonly #guards: Guards;
  readonly #reader: PartialReader;
  readonly #arguments: [string, Evaluate][];
  readonly #assignments: [FieldName, Evaluate][];

  /** It adds what it remembers of a partition to `layout`. */
  constructor(readonly phase: Phase, layout: Layout, context: StepContext, limits: MemoryLimits) {
    const reductionsOf = (parts: PhaseRunner["parts"]) => parts.flatMap(({ reductions = [] }) => reductions);
    this.functions = phase.calls.map((call) => functionOf(call, layout, context, limits));
    this.#guards = new Guards(reductionsOf(this.functions), layout, context.state);
    this.parts = [...this.functions, ...this.#guards.members];
    this.#reader = new PartialReader([], reductionsOf(this.parts), context.scope);
    this.#arguments = Array.from(phase.arguments, ([name, formula]) => [name, evaluatorOf(formula, context)]);
    this.#assignments = phase.assignments.map(({ target, formula }) => [target, evaluatorOf(formula, context)]);
  }

  open(table: GroupTable): void {
    for (const part of this.parts) part.open(table);
  }

  preview(progress: Progress, report: Report): void {
    const input = this.#admit(progress, report);
    for (const each of this.functions) each.preview?.(input);
  }

  apply(progress: Progress, report: Report): void {
    const input = this.#admit(progress, report);
    this.phase.calls.forEach(({ title }, i) => {
      progress.results.set(title, byRow(this.functions[i].results(input), input.batch));
    });
    for (const [target, evaluate] of this.#assignments) {
      const column = evaluate(progress, report);
      progress.batch = setField(progress.batch, target, column, report);
      progress.assigned.push(column);
    }
  }

  /** Works out the arguments, and leaves out the records that any function would fail on. */
  #admit(progress: Progress, report: Report): WindowInput {
    const columns = new Map(this.#arguments.map(([name, evaluate]) => [name, evaluate(progress, report)]));
    // The numbers of a field are then parsed once, however many read them.
    const { backing, rows } = progress.batch.project(columns), { numbers } = progress.batch.backing;
    let input = this.#inputOf(new Batch({ ...backing, numbers }, rows), progress, report);
    const errors = this.#guards.refusals(input);
    for (const [row, error] of errors) report.fail(input.batch, row, error);
    if (errors.size > 0) input = this.#inputOf(input.batch.where((row) => !errors.has(row)), progress, report);
    progress.batch = progress.batch.select(input.batch.rows);
    return input;
  }

  #inputOf(given: Batch, { ids, peers }: Progress, report: Report): WindowInput {
    const { batch, partial } = this.#reader.read(given, report), { arena, size } = batch;
    return {
      batch,
      ids: byIndex(ids, batch, () => arena.int32(size)),
      peers: peers && byIndex(peers, batch, () => arena.float64(size)),
      operands: new Map(this.#reader.reductions.map((reduction, i) => [reduction, partial.operands[i]])),
    };
  }
}

function functionOf(call: WindowCall, layout: Layout, { scope }: StepContext, limits: MemoryLimits): WindowFunction {
  switch (call.is) {
    case "row_number":
      return new Running({ name: "", title: call.title, type: CountRecords }, layout, limits);
    case "rank":
    case "dense_rank":
      return new Rank(call.is === "dense_rank", layout);
    case "lag":
      return new Lag(call, layout);
    case "lead":
      return new Lead(call, layout);
    case "running":
      return new Running(call.reduction, layout, limits);
    case "total":
      return new Total(call.reduction, layout);
    case "moving":
      return new Moving(call, layout, scope, limits);
  }
}

/** The function takes the rows that fail out of the progress. */
function evaluatorOf({ node, source, calls }: Formula, { scope }: StepContext): Evaluate {
  const compiled = new Compiled(node, source, scope);
  return (progress, report) => {
    const { batch: own, results } = progress, start = calls.length > 0 ? own.with(WHOLE_RECORD, own.whole()) : own;
    const { batch, column } = compiled.column(
      calls.reduce((all, call) => all.with(call, results.get(call)!), start),
      report,
    );
    progress.batch = own.select(batch.rows);
    return column;
  };
}

function byIndex<V extends Int32Array | Float64Array>(items: V, { rows }: Batch, make: () => V): V {
  if (rows.length === items.length) return items;
  const picked = make();
  for (let index = 0; index < rows.length; index++) picked[index] = items[rows[index]];
  return picked;
}
