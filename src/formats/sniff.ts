import { decodeLeniently } from "../bytes/bytes.ts";
import { isJsonSpace } from "../data/json_read.ts";
import { STREAMING_FORMATS } from "./mod.ts";

/** What `formatOfContents` can give. */
export const SNIFFED_FORMATS = ["csv", "json"] as const;

const OPEN_OBJECT = 0x7b, OPEN_ARRAY = 0x5b;

/** Headers such as `[id],[name]`, `[2024];[2025]` and `{key}`, with which no JSON begins. */
const NAME_IN_BRACKETS =
  /^(\[(?!true\b|false\b|null\b|NaN\b|Infinity\b)[\p{L}_#%$][^\]\n]*\]|\[[^\[\]{}",\n]*\] *[^\s\[]|\{[^{}":\n]*\p{L}[^{}":\n]*\})/u;
const MOST_NAME_BYTES = 256;

/** The format of input that has no name, or `undefined` if it is all white space so far. */
export function formatOfContents(head: Uint8Array): typeof SNIFFED_FORMATS[number] | undefined {
  const start = head.findIndex((byte) => !isJsonSpace(byte));
  if (start < 0) return undefined;
  if (head[start] !== OPEN_OBJECT && head[start] !== OPEN_ARRAY) return "csv";
  return NAME_IN_BRACKETS.test(decodeLeniently(head, start, start + MOST_NAME_BYTES)) ? "csv" : "json";
}

const OPENING_BYTES = 1024;

/** The first bytes of an input, each as one character, without a byte order mark. */
export function openingOf(head: Uint8Array): string {
  return Reflect.apply(String.fromCharCode, null, head.subarray(hasBom(head) ? 3 : 0, OPENING_BYTES));
}

/** The format whose `signature` an input begins with. It counts before `formatOfContents`. */
export function formatOfSignature(head: Uint8Array): string | undefined {
  const opening = openingOf(head);
  return STREAMING_FORMATS.find(({ signature }) => signature?.test(opening))?.name;
}

/** The encoding other than UTF-8 that an input in this format says it has. */
export function declaredEncodingOf(head: Uint8Array, format: string | undefined): string | undefined {
  const declared = STREAMING_FORMATS.find(({ name }) => name === format)?.declaredEncoding;
  const label = hasBom(head) ? undefined : declared?.(openingOf(head));
  // A declaration that could be read byte by byte is not in UTF-16, whatever it says.
  if (label === undefined || /^(utf|ucs|unicode)/i.test(label)) return undefined;
  try {
    return new TextDecoder(label).encoding;
  } catch {
    // ASCII needs no more, and any other byte fails its record with a message that asks for `encoding`.
    return undefined;
  }
}

export function hasBom(bytes: Uint8Array): boolean {
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf;
}
