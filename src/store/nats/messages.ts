import { fromBytes, toBytes } from "../../data/codec.ts";
import type { Change, RowWrites } from "../backend.ts";
import { packFrames, unpackFrames } from "../frames.ts";

/** Leads every journal message. A group of changes too large for one message is sent in parts. */
export interface Heading {
  writer: string;
  /** Counts the writer's messages. */
  serial: number;
  part: number;
  parts: number;
}

export function encodeMessage(heading: Heading, body: Uint8Array): Uint8Array {
  return packFrames([toBytes(heading), body]);
}

export function decodeMessage(message: Uint8Array): [Heading, Uint8Array] {
  const [heading, body] = unpackFrames(message);
  return [fromBytes(heading), body];
}

/** A change without its bytes: each write and append says how many of the following frames are its own. */
interface Outline extends Pick<Change, "checks" | "trims"> {
  writes: [id: string, frames: number][];
  appends: [log: string, frames: number][];
  /** Each has one frame. Release 0.1.0 wrote none. */
  offsetWrites?: [id: string, index: number][];
}

export function encodeGroup(group: Change[]): Uint8Array {
  const frames: Uint8Array[] = [];
  const count = (own: readonly Uint8Array[]) => {
    for (const frame of own) frames.push(frame);
    return own.length;
  };
  const outlines = group.map((change): Outline => ({
    ...change,
    writes: change.writes.map(([id, row]) => [id, count(row ? [row] : [])]),
    appends: change.appends.map(([log, entries]) => [log, count(entries)]),
    offsetWrites: change.offsetWrites.map(([id, row, index]) => (frames.push(row), [id, index])),
  }));
  return packFrames([toBytes(outlines), ...frames]);
}

export function decodeGroup(bytes: Uint8Array): Change[] {
  const frames = unpackFrames(bytes);
  let next = 1;
  return fromBytes<Outline[]>(frames[0]).map((outline) => ({
    ...outline,
    writes: outline.writes.map(([id, count]) => [id, count ? frames[next++] : null]),
    appends: outline.appends.map(([log, count]) => [log, frames.slice(next, next += count)]),
    offsetWrites: outline.offsetWrites?.map(([id, index]) => [id, frames[next++], index]) ?? [],
  }));
}

export function encodeRows(rows: RowWrites): Uint8Array {
  return encodeGroup([{ checks: [], writes: [...rows], appends: [], offsetWrites: [], trims: [] }]);
}

export function decodeRows(bytes: Uint8Array): RowWrites {
  return new Map(decodeGroup(bytes)[0].writes);
}
