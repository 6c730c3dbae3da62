import type { EventScoped, HoldsRecords, MultipleInputs } from "../../contracts/capabilities.ts";
import { Batch } from "../../data/batch.ts";
import { GatheredColumn } from "../../data/column.ts";
import type { StepContext } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import { gather } from "../../data/gather.ts";
import { memoryOptions } from "../../contracts/memory_limits.ts";
import { opt } from "../../contracts/options.ts";
import { type Shape, ShapeList } from "../../data/shape.ts";
import type { StepState } from "../../contracts/state.ts";
import type { Arrival, Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Output, Report } from "../../contracts/output.ts";
import type { Fields } from "../../data/value.ts";
import { pack } from "../../formats/packed/pack.ts";
import { fieldsBeside, keyColumns, type KeyNames, onOption, wholeField } from "./key_fields.ts";
import { RowStore, withinEvents } from "./row_store.ts";
import { Chains, NO_ROW } from "./chains.ts";
import { type Combiner, EventHashJoin, HashJoin, type Table } from "./hash_join.ts";
import type { MatchFlags } from "./match_flags.ts";

export default defineStep({
  kind: "transform",
  type: "merge",
  main: "with",
  summary: "Appends the records of a file or another step, or updates the flow's records with them.",
  details:
    `\`upsert\` sets the fields of each row of \`with\` on the records that have its key, and appends the rows that
match none. Of several rows with one key, the last wins for each field. Under \`serve\` it works within each event.`,
  example: "{ type: merge, with: corrections.csv, on: id, how: upsert }",
  options: {
    with: opt.input("The records to merge in: a file, or the id of a step."),
    on: onOption.optional(),
    how: opt.choice(["concat", "upsert"], "By default `upsert` if there is an `on`, else `concat`.").optional(),
    ...memoryOptions,
  },
  check({ on, how }) {
    if (how === "upsert" && !on) throw new SoharaError("`how: upsert` needs `on`, the fields that identify a record");
  },
  isStateless: true,
  matchesSide: ({ on, how }) => !!on && how !== "concat",
  create({ on, how, ...options }, context) {
    if (!on || how === "concat") return new Concat(options.with, context);
    return new HashJoin({ ...options, on }, new Upsert(on, context.state), context);
  },
  createStreaming: ({ on, how, ...options }, context) =>
    withinEvents(context, (context) => {
      if (!on || how === "concat") return new EventConcat(options.with, context);
      return new EventHashJoin({ ...options, on }, new Upsert(on, context.state), context);
    }),
});

class Concat implements Operator, MultipleInputs, HoldsRecords, EventScoped {
  protected readonly appended: RowStore;
  #hasEnded = false;
  #hasHadOwn = false;

  constructor(readonly other: string, readonly context: StepContext) {
    this.appended = new RowStore(context, "appended");
  }

  open(): void {
    this.appended.restore();
  }

  async process(batch: Batch, out: Output, _from: string, { isSide }: Arrival): Promise<void> {
    if (isSide) return this.appended.add(pack(batch));
    this.#hasHadOwn = true;
    await out.emit(batch);
  }

  inputEnded(from: string): void {
    this.#hasEnded ||= from === this.other;
  }

  isHolding(): boolean {
    return this.appended.byteSize > 0;
  }

  async end(out: Output): Promise<void> {
    await this.#append(out);
    this.appended.clear();
  }

  async endEvent(out: Output): Promise<void> {
    if (this.#hasHadOwn || !this.#hasEnded) await this.#append(out);
    if (!this.#hasEnded) this.appended.clear();
    this.#hasHadOwn = false;
  }

  save(): void {
    this.appended.save();
  }

  close(): void {
    this.appended.close();
  }

  async #append(out: Output): Promise<void> {
    for await (const batch of this.appended.batches()) await out.emit(batch);
  }
}

/** On input that never ends, the rows are appended to each event. */
class EventConcat extends Concat {
  override end(): Promise<void> {
    return Promise.resolve(this.appended.clear());
  }
}

/** The state entry with the columns of the result, where both sides have fixed ones. */
const COLUMNS = "columns";

class Upsert implements Combiner {
  readonly keepsRest = true;

  constructor(readonly on: KeyNames, readonly state: StepState) {}

  /** Makes one row of those that have the same key, in the place of the first. */
  arrange(table: Batch, report: Report): Batch {
    const chains = new Chains(table, keyColumns(table, this.on.right, report)), { next } = chains;
    chains.close();
    if (!chains.hasRepeats) return table;
    const isLater = new Uint8Array(table.size), combined: Fields[] = [], lasts: number[] = [];
    for (const row of next) if (row !== NO_ROW) isLater[row] = 1;
    const rows = table.rows.filter((row) => !isLater[row]), parts = new Int32Array(rows.length);
    rows.forEach((first, index) => {
      const chain = [first];
      while (next[rows[index]] !== NO_ROW) chain.push(rows[index] = next[rows[index]]);
      if (chain.every((row) => table.shape(row) === table.shape(first))) return;
      lasts.push(rows[index]);
      rows[index] = combined.push(new Map(chain.flatMap((row) => [...table.record(row) as Fields]))) - 1;
      parts[index] = 1;
    });
    if (combined.length === 0) return gather([table], rows);
    return gather([table, Batch.of(combined, (row) => table.lineage(lasts[row]))], rows, parts);
  }

  pair(left: Batch, { index }: Table, report: Report, flags?: MatchFlags): Batch[] {
    const { first, next } = index.match(left, keyColumns(left, this.on.left, report));
    const rights = new Int32Array(left.backing.rowCount).fill(NO_ROW);
    left.rows.forEach((row, i) => {
      for (let right = first[i]; right !== NO_ROW; right = next?.(i, right) ?? NO_ROW) {
        rights[row] = right;
        flags?.add(right);
      }
    });
    const result = updated(left, index.table, rights, new Set(fieldsBeside(index.table, this.on.right)));
    const { hasFixedColumns, shapes } = result.backing;
    if (hasFixedColumns && !this.state.get(COLUMNS)) this.state.set(COLUMNS, [...shapes[0].names]);
    return [result];
  }

  rest(given: Batch): Batch {
    const right = this.on.right.reduce((batch, name, part) => {
      const from = wholeField(given, name), { root: to, keys } = this.on.left[part];
      return from && to && keys.length === 0 && batch.match(to) !== from ? batch.renamed(from, to) : batch;
    }, given);
    const names = this.state.get(COLUMNS) as string[] | undefined;
    return names ? right.project(new Map(names.map((name) => [name, right.column(right.match(name))]))) : right;
  }
}

/** Sets those of the `fields` that each left row's right row has. Two tables make a table with the columns of both. */
function updated(left: Batch, table: Batch, rights: Int32Array, fields: Set<string>): Batch {
  const isTable = left.backing.hasFixedColumns && table.backing.hasFixedColumns;
  const extended = (own: Shape, other: Shape) =>
    other.names.reduce((shape, name) => fields.has(name) ? shape.with(name) : shape, own);
  const list = new ShapeList(), known = new Map<number, number>(), shapeOf = new Int32Array(rights.length);
  if (isTable) list.indexOf(extended(left.backing.shapes[0], table.backing.shapes[0]));
  else {
    for (const row of left.rows) {
      const right = rights[row], rightShape = right === NO_ROW ? -1 : table.backing.shapeOf?.[right] ?? 0;
      const pair = rightShape * left.backing.shapes.length + (left.backing.shapeOf?.[row] ?? 0);
      if (!known.has(pair)) {
        known.set(
          pair,
          list.indexOf(right === NO_ROW ? left.shape(row) : extended(left.shape(row), table.shape(right))),
        );
      }
      shapeOf[row] = known.get(pair)!;
    }
  }
  const column = (name: string) => {
    if (!fields.has(name)) return left.column(name);
    const hasField = table.backing.shapes.map((shape) => shape.has(name)), rightShapeOf = table.backing.shapeOf;
    const parts = new Int32Array(rights.length), rows = new Int32Array(rights.length);
    for (let row = 0; row < rights.length; row++) {
      parts[row] = Number(rights[row] !== NO_ROW && hasField[rightShapeOf?.[rights[row]] ?? 0]);
      rows[row] = parts[row] ? rights[row] : row;
    }
    return new GatheredColumn([left.column(name), table.column(name)], rows, parts);
  };
  const { shapes } = list, { rowCount, lineage, arena } = left.backing;
  const backing = { rowCount, shapes, hasFixedColumns: isTable, column, lineage, arena };
  return new Batch({ ...backing, shapeOf: shapes.length > 1 ? shapeOf : undefined }, left.rows);
}
