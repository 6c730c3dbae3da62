// What stands before a document's first element. Of a DOCTYPE, only the entities count. Nothing that it names is loaded.
import { decodeLeniently } from "../../bytes/bytes.ts";

/** By name, the text of each entity as it is declared, or `null` for one that lies outside the document. */
export type Declarations = [name: string, text: string | null][];

const ENDS: [opening: string, closing: string][] = [["<?", "?>"], ["<!--", "-->"], ['"', '"'], ["'", "'"]];
const ENTITY = /<!ENTITY[ \t\r\n]+([^ \t\r\n%]+)[ \t\r\n]+(?:"([^"]*)"|'([^']*)')?/y;

/** `text` has one character for each of the bytes. `undefined` means that the prolog goes on behind them. */
export function readProlog(
  text: string,
  bytes: Uint8Array,
): { end: number; declarations: Declarations } | undefined {
  const declarations: Declarations = [],
    decoded = (end: number, part: string) => decodeLeniently(bytes, end - part.length, end);
  // The DOCTYPE is open, and so is each declaration in it that has not ended.
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const ends = ENDS.find(([opening]) => text.startsWith(opening, at));
    if (ends && (depth > 0 || text[at] === "<")) {
      at = text.indexOf(ends[1], at + ends[0].length);
      if (at < 0) return undefined;
      at += ends[1].length - 1;
    } else if (text.startsWith("<!", at) && (depth > 0 || text[at + 2] !== "[")) {
      depth++;
      ENTITY.lastIndex = at;
      const [, name, double, single] = ENTITY.exec(text) ?? [], value = double ?? single;
      if (name === undefined) continue;
      const nameEnd = text.indexOf(name, at + "<!ENTITY".length) + name.length;
      declarations.push([decoded(nameEnd, name), value === undefined ? null : decoded(ENTITY.lastIndex - 1, value)]);
    } else if (depth > 0) depth -= +(text[at] === ">");
    else if (text[at] > " ") return at + 1 < text.length || text[at] !== "<" ? { end: at, declarations } : undefined;
  }
}
