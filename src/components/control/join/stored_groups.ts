import { ByteWriter, decodeText } from "../../../bytes/bytes.ts";
import type { StepState } from "../../../contracts/state.ts";
import { Batch, BATCH_ROWS } from "../../../data/batch.ts";
import { decodeValue, encodeValue } from "../../../data/codec.ts";
import { parseJson } from "../../../data/json_read.ts";
import type { Provenance } from "../../../data/lineage.ts";
import { type Fields, toPlain, type Value } from "../../../data/value.ts";
import { wrapperOf } from "../../../data/wrapper.ts";
import { recordWriter } from "../../../formats/json/encoder.ts";
import { NONE } from "./group_index.ts";
import { ABSENT, EMITTED, HAS_ORIGIN, HEAD, type JoinGroupTable, OPEN, SURPLUS } from "./group_table.ts";
import type { Matcher } from "./matcher.ts";
import { changedMetadata, withMetadata } from "./merge_metadata.ts";

/** The blob of a group. Records are JSON text in the codec's form. */
type StoredGroup = [
  /** Orders the groups. */
  number: number,
  /** The bytes of its value for `on`, as Windows-1252. They end in 0xff, and any other text stands for no value. */
  key: string,
  provenance: Fields,
  origin: string | null,
  /** By input. `false` stands for a copy that has not come, and `null` for one that is not needed. */
  copies: (string | null | false)[],
  isEmitted: boolean,
  /** The metadata that the branches changed. */
  metadata: Fields | null,
];

const keyDecoder = new TextDecoder("windows-1252");
const KEY_CHARACTERS = keyDecoder.decode(Uint8Array.from({ length: 256 }, (_, byte) => byte));

/** Keeps one blob in the step's state for each group that is open at a checkpoint. */
export class StoredGroups {
  #blobs = new Map<number, { name: string; number: number }>();
  /** The blobs of groups that a compaction has removed since the last checkpoint. */
  readonly #obsolete: string[] = [];
  #nextNumber = 0;
  readonly #scratch = new ByteWriter();
  readonly #writers = new WeakMap<Batch, (row: number) => void>();

  constructor(readonly table: JoinGroupTable, readonly matcher: Matcher, readonly state: StepState) {}

  restore(): void {
    const all = decodeAll(this.state).sort((a, b) => a.number - b.number);
    for (let start = 0; start < all.length; start += BATCH_ROWS) this.#restore(all.slice(start, start + BATCH_ROWS));
    this.#nextNumber = (all.at(-1)?.number ?? -1) + 1;
    this.table.takeChanged("checkpoint");
  }

  save(): void {
    const { table, state } = this;
    for (const name of this.#obsolete.splice(0)) state.setBlob(name, null);
    for (const group of table.takeChanged("checkpoint")) {
      let blob = this.#blobs.get(group);
      if (table.is(group, OPEN)) {
        blob ??= { name: `${this.matcher.run}/${this.#nextNumber}`, number: this.#nextNumber++ };
        this.#blobs.set(group, blob);
        state.setBlob(blob.name, this.#encode(group, blob.number));
      } else if (this.#blobs.delete(group)) state.setBlob(blob!.name, null);
    }
  }

  /** Follows a compaction of the table. */
  renumber(moved: Int32Array): void {
    const old = this.#blobs;
    this.#blobs = new Map();
    for (const [group, blob] of old) {
      if ((moved[group] ?? NONE) === NONE) this.#obsolete.push(blob.name);
      else this.#blobs.set(moved[group], blob);
    }
  }

  #encode(group: number, number: number): Uint8Array {
    const { table, matcher: { byKey, run } } = this, head = table.provenance(group), key = byKey.keyOf(group);
    let metadata: Fields | undefined;
    const copies = Array.from({ length: table.inputs }, (_, input) => {
      const part = table.part(group, input);
      if (part === ABSENT || part === SURPLUS) return part === SURPLUS ? null : false;
      metadata = changedMetadata(head, table.provenance(group, input), metadata);
      return this.#text(group, input);
    });
    return encodeValue(wrapperOf([
      number,
      key === NONE ? "" : keyDecoder.decode(byKey.keys.key(key)),
      { ...head, run: head.run ?? run },
      table.is(group, HAS_ORIGIN) && !table.is(group, EMITTED) ? this.#text(group, HEAD) : null,
      copies,
      table.is(group, EMITTED),
      metadata ?? null,
    ]));
  }

  #text(group: number, side: number): string {
    const { table } = this, out = this.#scratch, batch = table.parts[table.part(group, side)];
    out.at = 0;
    this.#writers.getOrInsertComputed(batch, () => recordWriter(batch, out, true))(table.row(group, side));
    return decodeText(out.bytes, 0, out.at);
  }

  /** Makes one part for each side, with a row for each of the groups. */
  #restore(groups: Decoded[]): void {
    const { table, matcher: { byKey } } = this, first = table.reserve(groups.length);
    const partOf = (texts: (string | null | false)[], provenances: Provenance[]) =>
      table.addPart(Batch.of(texts.map((text) => text ? parseJson(text, true) : new Map()), (row) => provenances[row]));
    const heads = partOf(groups.map(({ origin }) => origin), groups.map(({ provenance }) => provenance));
    const changed = groups.map(({ provenance, metadata }) => withMetadata(provenance, metadata));
    const parts = Array.from({ length: table.inputs }, (_, input) => {
      return partOf(groups.map(({ copies }) => copies[input]), changed);
    });
    groups.forEach(({ name, number, origin, copies, isEmitted }, row) => {
      const group = first + row;
      table.open(group, heads, row, origin === null ? 0 : HAS_ORIGIN);
      copies.forEach((copy, input) => copy && table.addCopy(group, input, parts[input], row));
      copies.forEach((copy, input) => copy === null && table.addCopy(group, input, SURPLUS, 0));
      copies.forEach((_, input) => table.expect(group, input));
      if (isEmitted) table.setEmitted(group);
      this.#blobs.set(group, { name, number });
    });
    const keyed = groups.flatMap(({ key }, row) => key.endsWith("\xff") ? row : []);
    const keys = keyed.map((row) => Uint8Array.from(groups[row].key, (character) => KEY_CHARACTERS.indexOf(character)));
    byKey.idsOf(keys).forEach((id, index) => byKey.add(id, first + keyed[index]));
  }
}

/** The copies in a join's stored state that it has not yet passed on. */
export function storedCopies(state: StepState): { record: Value; provenance: Provenance; input: number }[] {
  return decodeAll(state).flatMap(({ copies, provenance }) =>
    copies.flatMap((copy, input) => copy ? { record: parseJson(copy, true), provenance, input } : [])
  );
}

type Decoded = ReturnType<typeof decodeAll>[number];

function decodeAll(state: StepState) {
  return Array.from(state.takeBlobs(), ([name, bytes]) => {
    const [number, key, stored, origin, copies, isEmitted, metadata] = decodeValue(bytes) as StoredGroup;
    const provenance = { ...toPlain(stored) as Provenance, metadata: stored.get("metadata") as Fields | undefined };
    return { name, number, key, provenance, origin, copies, isEmitted, metadata: metadata ?? undefined };
  });
}
