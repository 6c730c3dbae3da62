import { decodeLeniently } from "../../bytes/bytes.ts";

const CONTROLS: Record<string, string> = { n: "\n", r: "\r", t: "\t" };
const ESCAPE = /(?:\\x[\da-fA-F]{2})+|\\u([\da-fA-F]{4})|\\(["\\nrt])/g;

/** What a text in quotes says. Any other backslash stays, as do escaped bytes that make no printable text. */
export function unescaped(bytes: Uint8Array, start: number, end: number): string {
  return decodeLeniently(bytes, start, end).replace(ESCAPE, (escape, unit?: string, sign?: string) => {
    if (unit) return String.fromCharCode(parseInt(unit, 16));
    if (sign) return CONTROLS[sign] ?? sign;
    const escaped = Uint8Array.fromHex(escape.replaceAll("\\x", "")),
      text = decodeLeniently(escaped, 0, escaped.length);
    return /[\p{Cc}\ufffd]/u.test(text) ? escape : text;
  });
}
