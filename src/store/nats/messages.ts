import { fromBytes, toBytes } from "../../data/codec.ts";
import type { Change, RowWrites } from "../backend.ts";
import { packFrames, unpackFrames } from "../frames.ts";

/** Leads every journal message. A group of changes too large for one message is sent in parts. */
export interface MessageHeader {
  writer: string;
  /** Counts the writer's messages. */
  serial: number;
  part: number;
  parts: number;
  /** The last message that the writer had applied, which tells a lost message from a refused one. Not in 0.1.0. */
  seen?: number;
}

export function encodeMessage(header: MessageHeader, body: Uint8Array): Uint8Array {
  return packFrames([toBytes(header), body]);
}

export function decodeMessage(message: Uint8Array): [MessageHeader, Uint8Array] {
  const [header, body] = unpackFrames(message);
  return [fromBytes(header), body];
}

/** A change without its bytes: each write and append says how many of the following frames are its own. */
interface ChangeHeader extends Pick<Change, "checks" | "trims"> {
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
  const headers = group.map((change): ChangeHeader => ({
    checks: change.checks,
    trims: change.trims,
    writes: change.writes.map(([id, row]) => [id, count(row ? [row] : [])]),
    appends: change.appends.map(([log, entries]) => [log, count(entries)]),
    offsetWrites: change.offsetWrites.map(([id, row, index]) => (frames.push(row), [id, index])),
  }));
  return packFrames([toBytes(headers), ...frames]);
}

export function decodeGroup(bytes: Uint8Array): Change[] {
  const frames = unpackFrames(bytes);
  let next = 1;
  return fromBytes<ChangeHeader[]>(frames[0]).map((header) => ({
    ...header,
    writes: header.writes.map(([id, count]) => [id, count ? frames[next++] : null]),
    appends: header.appends.map(([log, count]) => [log, frames.slice(next, next += count)]),
    offsetWrites: header.offsetWrites?.map(([id, index]) => [id, frames[next++], index]) ?? [],
  }));
}

export function encodeRows(rows: RowWrites): Uint8Array {
  return encodeGroup([{ checks: [], writes: [...rows], appends: [], offsetWrites: [], trims: [] }]);
}

export function decodeRows(bytes: Uint8Array): RowWrites {
  return new Map(decodeGroup(bytes)[0].writes);
}
