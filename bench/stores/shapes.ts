import type { Changeset } from "../../src/contracts/store.ts";

const VALUE = new Uint8Array(100).fill(7);

/** Writes so many entries of 100 bytes, from the key with the number `first` on. */
export function checkpoint(node: string, entries: number, first = 0): Changeset {
  return { writes: Array.from({ length: entries }, (_, i) => ({ key: [node, "state", first + i], value: VALUE })) };
}

/** Appends so many events of 100 bytes, and drops those before them. */
export function intake(events: number, before: number): Changeset {
  return { appends: [{ log: ["events"], entries: Array(events).fill(VALUE) }], trims: [{ log: ["events"], before }] };
}
