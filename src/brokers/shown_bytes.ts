import { decodeText } from "../bytes/bytes.ts";
import { isUtf8 } from "../kernels/search.ts";

export const BASE64 = "base64:";

/** Bytes that are no text are given in Base64, since marks in their place would make different keys equal. */
export function shownBytes(bytes: Uint8Array): string {
  let ascii = 0;
  while (ascii < bytes.length && bytes[ascii] < 0x80) ascii++;
  const isText = ascii === bytes.length || isUtf8(bytes, ascii, bytes.length);
  return isText ? decodeText(bytes, 0, bytes.length) : BASE64 + bytes.toBase64();
}

/** The bytes for which `shownBytes` gives this Base64. Any other text stands for itself. */
export function bytesOfShown(text: string): Uint8Array | undefined {
  if (!text.startsWith(BASE64)) return undefined;
  try {
    const bytes = Uint8Array.fromBase64(text.slice(BASE64.length));
    return shownBytes(bytes) === text ? bytes : undefined;
  } catch {
    return undefined;
  }
}
