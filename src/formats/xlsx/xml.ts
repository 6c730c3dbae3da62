import { Parser } from "saxen";
import { freeIfLast } from "../../bytes/bytes.ts";
import { messageOf } from "../../util/errors.ts";
import type { ZipEntry } from "../zip/reader.ts";

/** A part of a workbook is not what its kind must be. The message says how, and names no file. */
export class Malformed extends Error {}

/** The most XML that may go by without a tag. A cell in Excel has at most 32,767 characters. */
export const MAX_TEXT_BYTES = 2 ** 24;

export function textTooLong(): Malformed {
  return new Malformed(`a text in it is over the limit of ${MAX_TEXT_BYTES / 2 ** 20} MiB`);
}

/** Names come without their prefixes. */
export interface XmlHandlers {
  open(name: string, attributes: () => Record<string, string | undefined>): void;
  close?(name: string): void;
  /** Gets what stands between two tags, for `characterData`. */
  text?(xml: string): void;
}

/** Streams a part through the XML parser, which resolves no entity that a document declares. */
export async function parsePart(part: ZipEntry, { open, close, text }: XmlHandlers): Promise<void> {
  const parser = new Parser(), decoder = new TextDecoder("utf-8", { fatal: true });
  let sinceTag = 0;
  parser.on("openTag", (name: string, attributes: () => Record<string, string>) => {
    sinceTag = 0;
    open(localName(name), () => decodedAttributes(attributes()));
  });
  if (close) parser.on("closeTag", (name: string) => close(localName(name)));
  if (text) parser.on("text", text).on("cdata", (literal: string) => text(`<![CDATA[${literal}]]>`));
  const parse = (bytes?: Uint8Array) => {
    try {
      if (bytes) parser.write(decoder.decode(bytes, { stream: true }));
      else parser.end();
    } catch (cause) {
      if (cause instanceof Malformed) throw cause;
      throw new Malformed(`${part.name} is not valid XML: ${messageOf(cause)}`, { cause });
    }
  };
  for await (const chunk of part.chunks()) {
    if ((sinceTag += chunk.length) > MAX_TEXT_BYTES) throw textTooLong();
    parse(chunk);
    freeIfLast(chunk);
  }
  parse();
}

function localName(name: string): string {
  // Nearly all names are too short to have a prefix.
  return name.length < 3 ? name : name.slice(name.indexOf(":") + 1);
}

function decodedAttributes(raw: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(raw).map(([name, value]) => [localName(name), characterData(value)]));
}

const NAMED: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };
const MARKUP = /&(?:(amp|lt|gt|quot|apos)|#(\d{1,7}|x[\da-fA-F]{1,6}));|\r\n?|<!\[CDATA\[([^]*?)\]\]>|<!--[^]*?-->/g;

/** What the XML between two tags says. The parser's own decoder garbles emoji, and leaves line ends as they are. */
export function characterData(raw: string): string {
  if (!/[&\r<]/.test(raw)) return raw;
  return raw.replace(MARKUP, (markup, name, number, literal) => {
    if (number) return Number(`0${number}`) <= 0x10ffff ? String.fromCodePoint(Number(`0${number}`)) : markup;
    return name ? NAMED[name] : markup[0] === "\r" ? "\n" : literal ?? "";
  });
}

/** A workbook spells the characters that XML can't hold as `_x0007_`, and a text that looks so with `_x005F_` first. */
export function unescaped(text: string): string {
  return text.replace(/_x([\da-fA-F]{4})_/g, (_, code) => String.fromCharCode(parseInt(code, 16)));
}
