import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { batchOf, type Stored } from "../../contracts/envelope.ts";
import { toJson } from "../../data/json_write.ts";
import type { Expression } from "../../contracts/options.ts";
import { type Report, SILENT_REPORT } from "../../contracts/output.ts";
import type { Value } from "../../data/value.ts";
import type { StoredRecords } from "../../stored/records.ts";
import type { Node } from "../../engine/node.ts";
import { compile, type Compiled } from "../../expr/compile.ts";
import { didYouMean } from "../../util/suggest.ts";
import { type Assignment, partitionOfKey } from "./assignment.ts";

/**
 * Keeps the records of one `order_by` key in order. While one waits for a retry or in a backlog its key is blocked,
 * which the trigger's state remembers, and those behind it are parked at the trigger under the same key.
 *
 * With `keepsSequence`, all records are blocked and parked under one key, and their own keys only cut the waves.
 */
export class KeyOrder {
  readonly #key: Compiled;
  readonly #needsWaves: boolean;
  /** A record has had a key, or the lack of one has been logged. */
  #isKeyChecked = false;
  /** The backlogs behind the trigger keep the order by themselves, so a record that waits in one blocks no key. */
  readonly trustsBacklogs: boolean;

  constructor(
    readonly trigger: Node,
    readonly orderBy: Expression,
    readonly assignment: Assignment,
    readonly keepsSequence = false,
  ) {
    this.#key = compile(orderBy, trigger.context.scope);
    this.#needsWaves = !keepsOrder(trigger, keepsSequence);
    this.trustsBacklogs = keepsSequence && !this.#needsWaves;
  }

  /** The records whose keys lie in these partitions. Those whose key fails count to the first. */
  within(given: Batch, partitions: ReadonlySet<number>): Batch {
    // Keys are worked out again as the records enter, which is when the failures count.
    const { batch, column } = this.#key.column(given, SILENT_REPORT);
    const partitionOf = new Uint8Array(given.backing.rowCount);
    for (const row of batch.rows) partitionOf[row] = partitionOfKey(this.#nameOf(column.value(row)));
    return given.where((row) => partitions.has(partitionOf[row]));
  }

  /** Batches in which no record can overtake one with its key. Take the next only when the last is through the flow. */
  *waves(given: Batch, report: Report): Generator<Batch> {
    const { trigger } = this, { state } = trigger.context, { batch: keyed, column } = this.#key.column(given, report);
    if (!this.#isKeyChecked && keyed.size > 0) this.#checkKey(keyed, column);
    const keys: string[] = [],
      keyOf = (row: number) => keys[row] ??= this.#nameOf(column.value(row), keyed.lineage(row).partition);
    const orderOf = this.keepsSequence ? () => trigger.id : keyOf;
    const batch = keyed.withLineage((row) => Object.assign(keyed.lineage(row), { order: orderOf(row) }));
    for (const wave of !this.#needsWaves ? [keyed.rows] : (this.keepsSequence ? runsOf : ranksOf)(keyed.rows, keyOf)) {
      const free = wave.filter((row) => {
        if (state.values.size === 0 || !state.get(orderOf(row)) || !this.assignment.ownsKey(trigger.id, orderOf(row))) {
          return true;
        }
        const provenance = batch.lineage(row);
        trigger.park({ step: trigger.id, key: orderOf(row), record: batch.record(row), provenance, attempts: 0 });
      });
      if (free.length > 0) yield batch.select(Int32Array.from(free));
    }
  }

  #checkKey(batch: Batch, keys: Column): void {
    this.#isKeyChecked = true;
    if (batch.rows.some((row) => keys.value(row) !== null)) return;
    const { source } = this.orderBy, [first] = batch.rows;
    const hint = Array.isArray(batch.record(first))
      ? " An array is one record, so its items have no keys of their own. Send them as NDJSON, or through a queue"
      : didYouMean(source, batch.shape(first).names);
    const problem = `\`order_by: ${source}\` is null on the first records, and all such records wait for each other.`;
    this.trigger.context.log("warn", problem + hint);
  }

  /** The waves of the records that have waited behind one key. */
  wavesOf(held: Stored[]): Stored[][] {
    if (!this.keepsSequence) return held.map((each) => [each]);
    const { batch, column } = this.#key.column(batchOf(held), SILENT_REPORT);
    return runsOf(batch.rows, (row) => this.#nameOf(column.value(row))).map((rows) => rows.map((row) => held[row]));
  }

  /** A broker's partitions keep no order among each other, and each has its keys to itself. See `Assignment.ownsKey`. */
  #nameOf(key: Value, partition?: string): string {
    return `${partition ?? this.trigger.id} ${toJson(key)}`;
  }
}

/** The first row of each key, then the second of each, and so on. */
function ranksOf(rows: Int32Array, keyOf: (row: number) => string): number[][] {
  const counts = new Map<string, number>(), waves: number[][] = [];
  for (const row of rows) {
    const rank = counts.get(keyOf(row)) ?? 0;
    counts.set(keyOf(row), rank + 1);
    (waves[rank] ??= []).push(row);
  }
  return waves;
}

/** The rows in their order, cut wherever a key would come a second time. */
function runsOf(rows: Int32Array, keyOf: (row: number) => string): number[][] {
  const seen = new Set<string>(), waves: number[][] = [[]];
  for (const row of rows) {
    if (seen.has(keyOf(row))) {
      seen.clear();
      waves.push([]);
    }
    seen.add(keyOf(row));
    waves.at(-1)!.push(row);
  }
  return waves;
}

/**
 * Whether a batch goes through as its records would one by one: each step behind the trigger is reached in one way, they
 * retry nothing, and no two of them write what the other may write too.
 */
function keepsOrder(trigger: Node, isSequence: boolean): boolean {
  const reached = [trigger], destinations = new Set<string>();
  for (const node of reached) {
    const { step, outputs, can: { calls } } = node;
    if (step.retry || (!node.isBuiltIn && node !== trigger) || (step.when && outputs.length > 0)) return false;
    if (node !== trigger && !node.mapper && !node.splitOperator) {
      const destination = !calls ? "" : isSequence ? calls.inSequenceAt : undefined;
      if (step.kind !== "sink" || destination === undefined || destinations.has(destination)) return false;
      destinations.add(destination);
    }
    for (const { role, to } of outputs) {
      if (role !== "main" || reached.includes(to)) return false;
      reached.push(to);
    }
  }
  return true;
}

export function block(trigger: Node, key: string): void {
  trigger.context.state.set(key, true);
}

export function blockedKeys(trigger: Node): string[] {
  return [...trigger.context.state.values.keys()];
}

export function unblock(trigger: Node, key: string): void {
  trigger.context.state.delete(key);
}

/** The first of the records that wait behind a blocked key, once no record with that key is stored for another try. */
export async function nextBehind(
  trigger: Node,
  key: string,
  storedRecords: StoredRecords,
  limit: number,
): Promise<Stored[] | undefined> {
  if (trigger.context.state.get(key) === undefined) return undefined;
  const { ids, isElsewhere } = await storedRecords.keyAt(key, trigger.id, limit);
  return isElsewhere ? undefined : await storedRecords.find("parked", ids);
}
