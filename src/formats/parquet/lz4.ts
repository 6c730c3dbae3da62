// Parquet's first LZ4 codec, as Hadoop frames it. A large block is split into several parts, which parquet-wasm does
// not expect.

import { viewOf } from "../../bytes/bytes.ts";

/** Whether the bytes may be Hadoop's blocks with more than one part. Other writers store bare LZ4 under this codec. */
export function hasSeveralParts(bytes: Uint8Array, size: number): boolean {
  if (bytes.length < 8) return false;
  const view = viewOf(bytes);
  return view.getUint32(0) <= size && 8 + view.getUint32(4) < bytes.length;
}

/** Gives `undefined` unless the bytes expand to just `size`, with Hadoop's framing or with none. */
export function expandLz4(bytes: Uint8Array, size: number): Uint8Array | undefined {
  const out = new Uint8Array(size);
  return expandBlocks(bytes, out) || expandPart(bytes, out, 0) === size ? out : undefined;
}

/** Each block has its plain size, and then parts that each have their own size. */
function expandBlocks(bytes: Uint8Array, out: Uint8Array): boolean {
  const view = viewOf(bytes);
  let at = 0, filled = 0;
  for (let blockEnd = 0; at + 4 <= bytes.length && filled >= 0; at += 4) {
    const size = view.getUint32(at);
    if (filled === blockEnd) blockEnd += size;
    else {
      filled = expandPart(bytes.subarray(at + 4, at + 4 + size), out, filled);
      at += size;
    }
  }
  return at === bytes.length && filled === out.length;
}

/** Writes from `start` on. It gives where it ended, or -1 at a fault. */
function expandPart(bytes: Uint8Array, out: Uint8Array, start: number): number {
  let at = 0, to = start;
  const lengthFrom = (length: number) => {
    for (let more = length === 15 ? 255 : 0; more === 255; length += more) more = bytes[at++];
    return length;
  };
  while (at < bytes.length) {
    const token = bytes[at++], literals = lengthFrom(token >> 4);
    if (!(at + literals <= bytes.length && to + literals <= out.length)) return -1;
    for (const end = at + literals; at < end;) out[to++] = bytes[at++];
    if (at === bytes.length) return to;
    const distance = bytes[at++] | bytes[at++] << 8, end = to + lengthFrom(token & 15) + 4;
    if (!(distance > 0 && distance <= to - start && end <= out.length)) return -1;
    for (; to < end; to++) out[to] = out[to - distance];
  }
  return -1;
}
