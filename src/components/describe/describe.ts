import { heap } from "../../bytes/arena.ts";
import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import type { EventScoped } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Output } from "../../contracts/output.ts";
import type { SplitOperator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { Batch } from "../../data/batch.ts";
import { countedLineage } from "../../data/lineage.ts";
import { Shape } from "../../data/shape.ts";
import { SoharaError } from "../../util/errors.ts";
import { ApproximateDistinct } from "../grouping/approx_distinct.ts";
import { Changelog } from "../grouping/changelog.ts";
import { type PartialSummary, summarize } from "./partial_summary.ts";
import { recordOf } from "./result.ts";
import { ColumnSummary } from "./summary.ts";

export default defineStep({
  kind: "transform",
  type: "describe",
  summary: "Gives one record for each column, with its type, blanks, distinct count, range, mean and commonest values.",
  details:
    "It takes one pass and bounded memory. The results leave when the input ends, or under `serve` when the event " +
    "does. [Looking at a file](describe.md) lists their fields.",
  example: "{ type: describe }",
  options: {},
  isStateless: true,
  needsWholeRun: true,
  traceKey: (_, key) => key.replace([]),
  create: (_options, context) => new Describe(context),
});

const MOST_COLUMNS = 10_000;
/** Stands for the one field of a record that is no object, and the name that its column gets. */
const BARE = null, WHOLE = "$";
/** In the step's state: how many records it has had. */
const COUNT = "#count";

interface PartialResult {
  count: number;
  columns: [name: string, PartialSummary][];
}

/** Each column is a group, whose key is its name. It has the sketch of its values, and at a checkpoint the rest as JSON. */
class Describe implements SplitOperator<PartialResult>, EventScoped {
  readonly #groups: Changelog;
  readonly #text = new ByteWriter();
  #distinct!: ApproximateDistinct;
  /** By name, in the order of their ids. */
  #columns = new Map<string, ColumnSummary>();

  constructor(readonly context: StepContext) {
    const { numbers, cells } = ApproximateDistinct.layout;
    this.#groups = new Changelog("columns", { numbers, cells: cells + 1 }, context.state);
  }

  open(): void {
    this.#groups.restore(this.context.state.takeBlobs());
    const { table } = this.#groups, stored = table.cells.at(-1)!;
    this.#distinct = new ApproximateDistinct(table, { numbers: 0, cells: 0 }, "");
    this.#columns = new Map(Array.from(table.ids(), (id) => {
      const [name, summary] = JSON.parse(
        decodeText(stored.bytes, stored.start(id), stored.start(id) + stored.length(id)),
      );
      return [name, new ColumnSummary(id, summary)];
    }));
  }

  prepare(batch: Batch): PartialResult {
    const columnOf = (name: string | typeof BARE) => name === BARE ? batch.whole() : batch.column(name);
    const columns = Array.from(
      rowsByField(batch),
      ([name, rows]): [string, PartialSummary] => [name ?? WHOLE, summarize(rows, columnOf(name))],
    );
    return { count: batch.size, columns };
  }

  accept({ count, columns }: PartialResult): void {
    const { state } = this.context, { table } = this.#groups;
    if (count > 0) state.set(COUNT, Number(state.get(COUNT) ?? 0) + count);
    for (const [name, partial] of columns) {
      const column = this.#columns.getOrInsertComputed(name, () => new ColumnSummary(table.open(this.#spell(name), 0)));
      checkCount(this.#columns.size);
      column.add(partial, this.#columns.size);
      this.#distinct.addCodes(column.id, partial.codes);
      table.touch(column.id);
    }
  }

  save(): void {
    const entries = [...this.#columns];
    this.#groups.save((id) => {
      const { view, bounds } = this.#spell(entries[id]);
      this.#groups.table.cells.at(-1)!.set(id, view, 0, bounds[1]);
    });
  }

  async end(out: Output): Promise<void> {
    const { state, step, scope } = this.context, count = Number(state.get(COUNT) ?? 0), { table } = this.#groups;
    const estimates = this.#distinct.results(table.ids(), heap);
    const records = Array.from(
      this.#columns,
      ([name, column]) => recordOf(name, column, count, estimates.number(column.id), this.#distinct.isExact(column.id)),
    );
    await out.emit(Batch.of(records, countedLineage(step.id, 0, scope.clock.now())));
    this.#clear();
  }

  /** An event without records gives none. */
  async endEvent(out: Output): Promise<void> {
    if (this.context.state.get(COUNT)) await this.end(out);
    else if (this.#columns.size > 0) this.#clear();
  }

  #clear(): void {
    this.context.state.delete(COUNT);
    this.#groups.clear();
    this.#columns.clear();
    this.#distinct = new ApproximateDistinct(this.#groups.table, { numbers: 0, cells: 0 }, "");
  }

  /** As JSON. It is good until the next call. */
  #spell(data: unknown): { view: DataView; bounds: Uint32Array } {
    const text = this.#text;
    text.at = 0;
    text.text(JSON.stringify(data));
    return { view: text.view, bounds: Uint32Array.of(0, text.at) };
  }
}

/** The records that have each field, in the order first seen. A table has its fields even without records. */
function rowsByField(batch: Batch): Map<string | typeof BARE, Batch> {
  const { rows, backing: { shapes, shapeOf, hasFixedColumns } } = batch;
  const fieldsOf = (shape: Shape) => shape === Shape.BARE ? [BARE] : shape.names;
  if (!shapeOf) {
    const fields = shapes[0] && (rows.length > 0 || hasFixedColumns) ? fieldsOf(shapes[0]) : [];
    checkCount(fields.length);
    return new Map(fields.map((field) => [field, batch]));
  }
  const lists = new Map<string | typeof BARE, number[]>(), byShape: number[][][] = [];
  for (const row of rows) {
    byShape[shapeOf[row]] ??= fieldsOf(shapes[shapeOf[row]]).map((field) => lists.getOrInsert(field, []));
    for (const list of byShape[shapeOf[row]]) list.push(row);
  }
  checkCount(lists.size);
  return new Map(Array.from(lists, ([field, list]) => [field, batch.select(new Int32Array(list))]));
}

function checkCount(count: number): void {
  if (count <= MOST_COLUMNS) return;
  throw new SoharaError(
    `the records have more than ${MOST_COLUMNS.toLocaleString("en")} different fields. ` +
      "Pick some with `select`, or if the names are data, make them values with `unpivot`",
  );
}
