import { Batch } from "../../data/batch.ts";
import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import { decodeValue, encodeValue } from "../../data/codec.ts";
import { gather } from "../../data/gather.ts";
import { parseJson } from "../../data/json_read.ts";
import type { Provenance } from "../../data/lineage.ts";
import { type Fields, toPlain, type Value } from "../../data/value.ts";
import { wrapperOf } from "../../data/wrapper.ts";
import { recordWriter } from "../../formats/json/encoder.ts";
import type { Quorum } from "./join_window.ts";
import { mergeCopies } from "./merge_copies.ts";
import { withLearnt } from "./merge_metadata.ts";

/** A record where it lies or, once it has outlived a barrier and must not keep its batch alive, in the codec's form. */
export type Held = { batch: Batch; row: number } | string;

/** The copies of one record, or those with one key. */
export interface Group {
  /** Orders the groups. */
  number: number;
  key: string;
  provenance: Provenance;
  /** The metadata that its copies have and `provenance` has not. */
  learnt: Fields | undefined;
  origin: Held | undefined;
  /** By input. `null` stands for a copy that has come but is not needed. */
  copies: (Held | null | undefined)[];
  count: number;
  isEmitted: boolean;
  isClosed: boolean;
  /** Of its blob, once it has one. */
  name: string | undefined;
  /** Its index among the groups of its key. */
  place: number;
  byteSize: number;
}

const scratch = new ByteWriter();
const writers = new WeakMap<Batch, (row: number) => void>();

function frozen(held: Held): string {
  if (typeof held === "string") return held;
  if (!writers.has(held.batch)) writers.set(held.batch, recordWriter(held.batch, scratch, true));
  scratch.at = 0;
  writers.get(held.batch)!(held.row);
  return decodeText(scratch.bytes, 0, scratch.at);
}

/** Copies out of their batches the records that a group still needs. */
export function freeze(group: Group): void {
  const { origin, copies, isEmitted } = group;
  group.origin = origin && !isEmitted ? frozen(origin) : undefined;
  copies.forEach((copy, input) => copy && (copies[input] = isEmitted ? null : frozen(copy)));
}

/** What the objects of a group take, and its entry in the index, with room for the garbage collector. */
const GROUP_BYTES = 1200;

export function sizeOf({ key, origin, copies }: Group): number {
  const texts = [key, origin, ...copies];
  return texts.reduce((sum: number, text) => sum + (typeof text === "string" ? 2 * text.length : 0), GROUP_BYTES);
}

/** The group is frozen. */
export function encodeGroup({ number, key, provenance, learnt, origin, copies, isEmitted }: Group): Uint8Array {
  const arrived = Array.from(copies, (copy) => copy === undefined ? false : copy);
  return encodeValue(wrapperOf([number, key, provenance, origin ?? null, arrived, isEmitted, learnt ?? null]));
}

export function decodeGroup(name: string, bytes: Uint8Array): Group {
  type Stored = [number, string, Fields, string | null, (string | null | false)[], boolean, Fields | null];
  const [number, key, stored, origin, arrived, isEmitted, learnt] = decodeValue(bytes) as Stored;
  return {
    number,
    key,
    provenance: { ...toPlain(stored) as Provenance, metadata: stored.get("metadata") as Fields | undefined },
    learnt: learnt ?? undefined,
    origin: origin ?? undefined,
    copies: arrived.map((copy) => copy === false ? undefined : copy),
    count: arrived.filter((copy) => copy !== false).length,
    isEmitted,
    isClosed: false,
    name,
    place: 0,
    byteSize: GROUP_BYTES + 2 * bytes.length,
  };
}

/** The copies that a stored group has not yet passed on. */
export function copiesOf({ copies, provenance }: Group): { record: Value; provenance: Provenance; input: number }[] {
  return copies.flatMap((copy, input) =>
    typeof copy === "string" ? { record: parseJson(copy, true), provenance, input } : []
  );
}

/** Row `i` is the merged record of group `i`. */
export function mergeGroups(groups: readonly Group[], { inputs, needed }: Quorum): Batch {
  const provenances = groups.map(({ provenance, learnt }) => withLearnt(provenance, learnt));
  const lineage = (row: number) => provenances[row];
  const origin = aligned(groups.map((group) => group.origin));
  const layers = Array.from({ length: inputs }, (_, input) => {
    return aligned(groups.map(({ copies }) => copies[input])).where((row) => !!groups[row].copies[input]);
  });
  const isUniform = needed === inputs;
  return mergeCopies({ rowCount: groups.length, rows: origin.rows, layers, origin, lineage, isUniform });
}

const NO_FIELDS: Fields = new Map();

/** A batch of the records in this order, with an empty one where there is none. */
function aligned(records: readonly (Held | null | undefined)[]): Batch {
  const values: Value[] = [], numbers = new Map<Batch | Value[], number>();
  const rows = new Int32Array(records.length), parts = new Int32Array(records.length);
  records.forEach((held, index) => {
    const isInBatch = !!held && typeof held === "object", part = isInBatch ? held.batch : values;
    if (!numbers.has(part)) numbers.set(part, numbers.size);
    parts[index] = numbers.get(part)!;
    rows[index] = isInBatch ? held.row : values.push(held ? parseJson(held, true) : NO_FIELDS) - 1;
  });
  const noLineage = (): never => {
    throw new Error("a merged record takes its provenance from its group");
  };
  return gather(
    Array.from(numbers.keys(), (part) => part instanceof Batch ? part : Batch.of(part, noLineage)),
    rows,
    parts,
  );
}
