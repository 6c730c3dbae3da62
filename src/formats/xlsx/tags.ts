import { PADDING, viewOf } from "../../bytes/bytes.ts";
import { MAX_TEXT_BYTES, textTooLong } from "./xml.ts";

const OPEN = 0x3c, CLOSE = 0x3e, SLASH = 0x2f, COLON = 0x3a, BANG = 0x21, EQUALS = 0x3d, SPACE = 0x20;
const DASH = 0x2d, BRACKET = 0x5b, DOUBLE_QUOTE = 0x22, SINGLE_QUOTE = 0x27, R = 0x72, S = 0x73, T = 0x74;

const [OPEN_VALUE, CLOSE_VALUE, CLOSE_CELL] = ["\0<v>", "</v>", "</c>"].map((tag) =>
  viewOf(new TextEncoder().encode(tag)).getUint32(0)
);

/** The number that stands for a tag's name. Only its last five letters count, which tells those of a sheet apart. */
export function nameOf(name: string): number {
  return Array.from(name).reduce((number, letter) => number << 7 | letter.charCodeAt(0), 0);
}

/**
 * Steps through the tags of a sheet as its chunks come. A sheet has four tags for each cell, and an XML library's strings
 * and objects for them would take most of a run, so this only notes where things lie.
 */
export class TagCursor {
  bytes: Uint8Array = new Uint8Array(PADDING);
  view: DataView = viewOf(this.bytes);
  /** The `nameOf` the tag, without its prefix. */
  name = 0;
  isClosing = false;
  /** It closes itself. */
  isEmpty = false;
  /** What lies between the tag before and this one, comments and CDATA included. */
  textStart = 0;
  textEnd = 0;
  /** Where the values of the attributes `r`, `s` and `t` begin, or 0. A quote ends each. */
  r = 0;
  s = 0;
  t = 0;
  #at = 0;
  #end = 0;

  /** Adds a chunk behind what is left of the last one. */
  add(chunk: Uint8Array): void {
    const rest = this.#end - this.#at, old = this.bytes;
    if (rest > MAX_TEXT_BYTES) throw textTooLong();
    if (rest + chunk.length + PADDING > old.length) {
      this.view = viewOf(this.bytes = new Uint8Array(2 * (rest + chunk.length) + PADDING));
    }
    this.bytes.set(old.subarray(this.#at, this.#end));
    this.bytes.set(chunk, rest);
    this.#at = 0;
    this.#end = rest + chunk.length;
    // These stop every loop at the end.
    this.bytes.set([OPEN, CLOSE, DOUBLE_QUOTE, CLOSE, SINGLE_QUOTE, CLOSE], this.#end);
  }

  /** Moves to the next tag. False means that it is not complete yet. */
  next(): boolean {
    const bytes = this.bytes, end = this.#end;
    let at = this.#at;
    while (true) {
      while (bytes[at] !== OPEN) at++;
      if (at >= end) return false;
      if (bytes[at + 1] !== BANG || (bytes[at + 2] !== DASH && bytes[at + 2] !== BRACKET)) break;
      at = this.#endOfSection(at);
    }
    const start = at++, isClosing = bytes[at] === SLASH;
    if (isClosing) at++;
    let name = 0, byte, r = 0, s = 0, t = 0;
    for (; (byte = bytes[at]) > SPACE && byte !== CLOSE && byte !== SLASH; at++) {
      name = byte === COLON ? 0 : name << 7 | byte;
    }
    // `attribute` holds the letters since the last value, so it is one byte only for a name of one letter.
    for (let attribute = 0; byte !== CLOSE; byte = bytes[++at]) {
      if (byte === DOUBLE_QUOTE || byte === SINGLE_QUOTE) {
        if (attribute === R) r = at + 1;
        else if (attribute === S) s = at + 1;
        else if (attribute === T) t = at + 1;
        while (bytes[++at] !== byte);
        attribute = 0;
      } else if (byte > SPACE && byte !== EQUALS) attribute = attribute << 8 | byte;
    }
    if (at >= end) return false;
    this.name = name;
    this.isClosing = isClosing;
    this.isEmpty = bytes[at - 1] === SLASH;
    this.textStart = this.#at;
    this.textEnd = start;
    this.r = r;
    this.s = s;
    this.t = t;
    this.#at = at + 1;
    return true;
  }

  /**
   * Most cells have just `<v>…</v></c>` behind their tag. If that follows, this moves past it in one step, and the text is
   * the value.
   */
  skipToEndOfValue(): boolean {
    const { bytes, view } = this, start = this.#at + "<v>".length;
    if (this.isEmpty || (view.getUint32(this.#at) >>> 8) !== OPEN_VALUE) return false;
    let at = start;
    while (bytes[at] !== OPEN) at++;
    const end = at + "</v></c>".length;
    if (
      at === start || end > this.#end || view.getUint32(at) !== CLOSE_VALUE || view.getUint32(at + 4) !== CLOSE_CELL
    ) return false;
    this.textStart = start;
    this.textEnd = at;
    this.#at = end;
    return true;
  }

  /** Of the comment or CDATA that begins here, or else the end of the bytes. */
  #endOfSection(start: number): number {
    const bytes = this.bytes, mark = bytes[start + 2] === DASH ? DASH : BRACKET + 2;
    for (let at = start + 6; at < this.#end; at++) {
      if (bytes[at] === CLOSE && bytes[at - 1] === mark && bytes[at - 2] === mark) return at;
    }
    return this.#end;
  }
}
