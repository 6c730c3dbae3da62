import { decodeLeniently } from "../bytes/bytes.ts";
import { isJsonSpace } from "../data/json_read.ts";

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

export function hasBom(bytes: Uint8Array): boolean {
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf;
}
