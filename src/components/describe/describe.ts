import { heap } from "../../bytes/arena.ts";
import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import type { EventScoped } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Output, Report } from "../../contracts/output.ts";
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
  create: (_options, context) => new Describe(context),
});

const MOST_COLUMNS = 10_000;
/** The name of the one column of records that are no objects. */
const WHOLE = "$";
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

  prepare(batch: Batch, _report: Report): PartialResult {
    const names = namesIn(batch),
      columns = names.map((name): [string, PartialSummary] => [name, summarize(batch, batch.column(name))]);
    const bare = batch.backing.shapes.includes(Shape.BARE) && batch.where((row) => batch.shape(row) === Shape.BARE);
    if (bare && bare.size > 0) columns.push([WHOLE, summarize(bare, bare.whole())]);
    return { count: batch.size, columns };
  }

  accept({ count, columns }: PartialResult): void {
    const { state } = this.context, { table } = this.#groups;
    if (count > 0) state.set(COUNT, Number(state.get(COUNT) ?? 0) + count);
    for (const [name, partial] of columns) {
      const column = this.#columns.getOrInsertComputed(name, () => new ColumnSummary(table.open(this.#spell(name), 0)));
      checkCount(this.#columns.size);
      column.add(partial);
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

/** The fields that the batch's records have, in the order first seen. A table has them even without records. */
function namesIn({ rows, backing: { shapes, shapeOf, hasFixedColumns } }: Batch): string[] {
  if (!shapeOf) return rows.length > 0 || hasFixedColumns ? checked(new Set(shapes[0]?.names)) : [];
  const names = new Set<string>(), isSeen = new Uint8Array(shapes.length);
  for (const row of rows) {
    if (isSeen[shapeOf[row]]) continue;
    isSeen[shapeOf[row]] = 1;
    for (const name of shapes[shapeOf[row]].names) names.add(name);
  }
  return checked(names);
}

function checked(names: Set<string>): string[] {
  checkCount(names.size);
  return [...names];
}

function checkCount(count: number): void {
  if (count <= MOST_COLUMNS) return;
  throw new SoharaError(
    `the records have more than ${MOST_COLUMNS.toLocaleString("en")} different fields. ` +
      "Pick some with `select`, or if the names are data, make them values with `unpivot`",
  );
}
