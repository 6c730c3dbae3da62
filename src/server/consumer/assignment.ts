import type { Claims } from "../../checkpoint/partitions/owners.ts";
import type { Provenance } from "../../data/lineage.ts";
import type { Plan, PlanStep } from "../../contracts/plan.ts";
import type { TriggerType } from "../../contracts/trigger.ts";

// A log is stored whole. Its readers cut it into partitions, each of which belongs to one node at a time.

/** It divides evenly among up to six nodes. Stored cursors and assignments have this many places. */
export const PARTITIONS = 60;
export const ALL_PARTITIONS: ReadonlySet<number> = new Set(Array(PARTITIONS).keys());

/** What decides the partition of a trigger's event. With `none`, all are in the first, and so stay in order. */
export type Spread = "offset" | "key" | "none";

/** Such an expression may give one record different keys on two nodes, and then both would skip it. */
const READS_THE_NODE = /\$\{|\b(var|env|now|uuid)\s*\(/;

export function spreadOf({ options }: PlanStep, type: TriggerType): Spread {
  const orderBy = type.follows?.(options).orderBy;
  // The flow's own log is not partitioned by key.
  if (!type.spreads || type.admits?.(options).orderBy) return "none";
  if (orderBy && READS_THE_NODE.test(orderBy.source)) return "none";
  return orderBy ? "key" : "offset";
}

/** FNV-1a. Stored cursors depend on it. */
export function partitionOfKey(key: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
  return (hash >>> 8) % PARTITIONS;
}

/** The part of a flow's work that one consumer does. */
export class Assignment {
  /** It is all of it, as in a single process. */
  readonly isWhole: boolean;

  constructor(
    readonly memberId: number,
    readonly partitions: ReadonlySet<number>,
    readonly spreads: ReadonlyMap<string, Spread>,
    /** Its partitions of brokers, which their groups assign. */
    readonly claims: Claims = new Map(),
  ) {
    this.isWhole = this.isLeader && partitions.size === PARTITIONS;
  }

  /** The leader applies the flow's requests, and has the parked records that belong to no key. */
  get isLeader(): boolean {
    return this.memberId === 0;
  }

  /** A key begins with its trigger, or with its broker's partition. */
  ownsKey(trigger: string, key: string): boolean {
    if (this.isWhole) return true;
    if (!key.startsWith(`${trigger} `) && key !== trigger) return this.claims.has(key.slice(0, key.indexOf(" ")));
    return this.partitions.has(this.spreads.get(trigger) === "key" ? partitionOfKey(key) : 0);
  }

  ownsPartition(partition: string): boolean {
    return this.isWhole || this.claims.has(partition);
  }

  ownsParked({ source, order, partition }: Provenance): boolean {
    if (partition !== undefined) return this.ownsPartition(partition);
    return order === undefined ? this.isLeader : this.ownsKey(source, order);
  }
}

/** The steps whose records all end in side inputs, such as a lookup table. */
export function tablesOf({ steps, edges }: Plan): Set<string> {
  const tables = new Set<string>();
  for (const { id } of steps.toReversed()) {
    const onward = edges.filter(({ from, role }) => from === id && role !== "error" && role !== "back");
    if (onward.length > 0 && onward.every(({ role, to }) => role === "side" || tables.has(to))) tables.add(id);
  }
  return tables;
}
