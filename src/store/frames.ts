import { ByteWriter, viewOf } from "../bytes/bytes.ts";

const LENGTH_BYTES = 4;

export function framedSize(part: Uint8Array): number {
  return LENGTH_BYTES + part.length;
}

/** Joins byte strings, each behind its length. */
export function packFrames(parts: readonly Uint8Array[]): Uint8Array {
  const packed = new Uint8Array(parts.reduce((size, part) => size + framedSize(part), 0));
  const view = viewOf(packed);
  let at = 0;
  for (const part of parts) {
    view.setUint32(at, part.length, true);
    packed.set(part, at + LENGTH_BYTES);
    at += framedSize(part);
  }
  return packed;
}

/** The parts, as views of `packed`. */
export function unpackFrames(packed: Uint8Array): Uint8Array[] {
  const view = viewOf(packed);
  const parts = [];
  for (let at = 0; at < packed.length;) {
    const start = at + LENGTH_BYTES;
    at = start + view.getUint32(at, true);
    parts.push(packed.subarray(start, at));
  }
  return parts;
}

export function joinBytes(parts: readonly Uint8Array[]): Uint8Array {
  const joined = new ByteWriter(parts.reduce((size, part) => size + part.length, 0));
  for (const part of parts) joined.append(part);
  return joined.written();
}
