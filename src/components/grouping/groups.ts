import { type Arena, heap } from "../../bytes/arena.ts";
import { firstOfEach } from "../../data/key_table.ts";
import { firstRows } from "../../data/rows.ts";
import type { Column } from "../../data/column.ts";
import type { StepContext } from "../../contracts/context.ts";
import { type RecordError, SoharaError } from "../../util/errors.ts";
import { checkMemory, type MemoryLimits } from "../../contracts/memory_limits.ts";
import { extend, type GroupTable, type KeySpans, type Layout } from "./group_table.ts";
import { Changelog } from "./changelog.ts";
import { labelColumns, type PickedLabels, pickLabels, setLabel } from "./labels.ts";
import { PartialReader, type PartialResult } from "./partial.ts";
import type { Reducer } from "./reducer.ts";
import { holdTheSame, reducerOf, type Reduction } from "./reduction.ts";
import { keyFields, type Selection } from "../../expr/selector.ts";

/** What an aggregate computes. */
export interface AggregateSpec {
  groupBy: ReadonlyMap<string, Selection>;
  reductions: readonly Reduction[];
  limits: MemoryLimits;
  /** Differs between two aggregates unless one can carry on with the other's groups. */
  signature: string;
}

/** All that is read of a record. */
export function selectionsOf({ groupBy, reductions }: AggregateSpec): (Selection | undefined)[] {
  return [...groupBy.values(), ...reductions.flatMap(({ input, carried }) => [input, carried])];
}

const SIGNATURE = "#signature";

/** The open groups of an aggregate, with their labels and reducers. */
export class Groups {
  readonly reader: PartialReader;
  readonly #changelog: Changelog;
  readonly #offsets: Layout[] = [];
  /** The indexes of the reducers that take in records. Each of the others reads what one of these holds. */
  readonly #holders: number[] = [];
  #reducers: Reducer[] = [];

  /** Each group starts with `ownNumbers` numbers that are the caller's to use. */
  constructor(readonly spec: AggregateSpec, ownNumbers: number, readonly context: StepContext) {
    const layout = { numbers: ownNumbers, cells: 1 };
    spec.reductions.forEach((reduction, i) => {
      const twin = spec.reductions.findIndex((other) => other === reduction || holdTheSame(other, reduction));
      this.#offsets[i] = twin < i ? this.#offsets[twin] : extend(layout, reduction.type.layout);
      if (twin === i) this.#holders.push(i);
    });
    this.reader = new PartialReader([...spec.groupBy.values()], spec.reductions, context.scope);
    this.#changelog = new Changelog("groups", layout, context.state);
    this.#bindReducers();
  }

  get table(): GroupTable {
    return this.#changelog.table;
  }

  /** Whether a record can fail because of what its group already holds. */
  get mayConflict(): boolean {
    return this.#reducers.some((reducer) => reducer.conflict);
  }

  /** Whether such a failure is an error of that one record, to which the step's error policy applies. */
  get mayFailRecords(): boolean {
    return this.#reducers.some((reducer) => reducer.conflict && !reducer.conflictsOnUnitsOnly);
  }

  restore(blobs: ReadonlyMap<string, Uint8Array>): void {
    const { state } = this.context;
    if (blobs.size > 0 && state.get(SIGNATURE) !== this.spec.signature) {
      throw new SoharaError(
        "this step has stored groups that were made with another group_by, reduce or window. " +
          "Put those options back, or give the step a new id to start afresh",
      );
    }
    state.set(SIGNATURE, this.spec.signature);
    this.#changelog.restore(blobs);
    this.#bindReducers();
  }

  save(): void {
    this.#changelog.save((id) => this.#reducers.forEach((reducer) => reducer.complete?.(id)));
  }

  /** Frees the memory of removed groups, which may change the ids of the others. */
  compact(): void {
    const before = this.table;
    this.#changelog.compact();
    if (this.table !== before) this.#bindReducers();
  }

  clear(): void {
    this.#changelog.clear();
    this.#bindReducers();
  }

  /** Adds every record to the group of its key. It throws the first conflict. */
  addAll(partial: PartialResult): void {
    const { table } = this;
    const firstNew = table.nextId, ids = table.openAll(partial.keys), { labels } = partial;
    if (labels && table.nextId > firstNew) {
      for (const index of firstOfEach(ids, firstNew, firstRows(ids.length), heap)) {
        setLabel(table, ids[index], labels, index);
      }
    }
    if (table.tracksChanges) { for (let index = 0; index < ids.length; index++) table.touch(ids[index]); }
    for (const i of this.#holders) this.#reducers[i].addAll(ids, partial.operands[i]);
  }

  /** Adds record `index` to the group of key `keyIndex`, and returns the group's id. */
  add(partial: PartialResult, index: number, keys: KeySpans, keyIndex: number): number {
    const { table } = this, { nextId } = table, reducers = this.#reducers;
    const id = table.open(keys, keyIndex);
    if (id === nextId && partial.labels) setLabel(table, id, partial.labels, index);
    table.touch(id);
    for (const i of this.#holders) reducers[i].add(id, partial.operands[i], index);
    return id;
  }

  /** Why `add` must not be called with these arguments, if there is a reason. */
  conflict(partial: PartialResult, index: number, keys: KeySpans, keyIndex: number): RecordError | undefined {
    const id = this.table.find(keys, keyIndex), reducers = this.#reducers;
    for (let i = 0; id >= 0 && i < reducers.length; i++) {
      const error = reducers[i].conflict?.(id, partial.operands[i], index);
      if (error) return error;
    }
  }

  /** `also` is memory that the caller holds. */
  checkMemory(advice: string, also?: GroupTable): void {
    let keyCount = Math.max(this.table.count, also?.count ?? 0), byteSize = this.table.byteSize + (also?.byteSize ?? 0);
    for (const { index } of this.#reducers) {
      keyCount = Math.max(keyCount, index?.size ?? 0);
      byteSize += index?.byteSize ?? 0;
    }
    checkMemory(this.spec.limits, keyCount, byteSize, advice);
  }

  labels(ids: Int32Array, arena: Arena): PickedLabels {
    return pickLabels(this.table, ids, arena);
  }

  /** A column for each reducer. */
  results(ids: Int32Array, arena: Arena): Column[] {
    return this.#reducers.map((reducer) => reducer.results(ids, arena));
  }

  /** The fields of `group_by`. Like `columns`, it reads nothing of the table. */
  labelFields(labels: PickedLabels): [string, Column][] {
    const { groupBy } = this.spec, keys = labelColumns(labels, groupBy.size);
    return [...groupBy].flatMap(([name, key], i) => keyFields(name, key, keys[i], labels.keys.bounds.length - 1));
  }

  /** The fields of the groups' records, with `between` after those of `group_by`. */
  columns(labels: PickedLabels, results: Column[], between: Iterable<[string, Column]> = []): Map<string, Column> {
    const reduced = this.spec.reductions.map(({ name }, i) => [name, results[i]] as const);
    return new Map([...this.labelFields(labels), ...between, ...reduced]);
  }

  #bindReducers(): void {
    for (const { index } of this.#reducers) index?.clear();
    this.#reducers = this.spec.reductions.map((reduction, i) => reducerOf(reduction, this.table, this.#offsets[i]));
  }
}
