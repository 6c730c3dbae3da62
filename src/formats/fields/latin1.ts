import { Buffer } from "node:buffer";

/** The first `length` bytes, each as one character, so that the text can be searched by their offsets. */
export function asLatin1(bytes: Uint8Array, length: number): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, length).toString("latin1");
}
