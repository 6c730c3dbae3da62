import { decodeLeniently } from "../../bytes/bytes.ts";
import type { CellBytes } from "../fields/cells.ts";
import { CR, LF, SPACE } from "../format.ts";
import type { References } from "./references.ts";

const AMPERSAND = 0x26;

/** The pieces of text in one record, and the cells that they make. The last cell lies from `start` to `end`. */
export class TextPieces {
  start = 0;
  end = 0;
  /** How many pieces the record has had. */
  count = 0;
  readonly #bounds: number[] = [];
  readonly #isCdata: boolean[] = [];
  readonly #bytes: Uint8Array;

  constructor(readonly cells: CellBytes, readonly references: References) {
    this.#bytes = cells.chunk.bytes;
  }

  add(start: number, end: number, isCdata: boolean): void {
    this.#bounds[2 * this.count] = start;
    this.#bounds[2 * this.count + 1] = end;
    this.#isCdata[this.count++] = isCdata;
  }

  /** Makes a cell of the pieces from the `first` on. Indentation around them is dropped, unless `keepsSpace`. */
  join(first: number, keepsSpace: boolean): void {
    const bounds = this.#bounds, last = this.count - 1;
    if (first > last) return this.#set(0, 0);
    const start = keepsSpace || this.#isCdata[first] ? bounds[2 * first] : this.#behindIndent(first);
    const end = keepsSpace || this.#isCdata[last] ? bounds[2 * last + 1] : this.#beforeIndent(last, start);
    if (first === last && this.#isPlain(start, end, CR)) return this.#set(start, end);
    let text = "";
    for (let piece = first; piece <= last; piece++) {
      const raw = decodeLeniently(this.#bytes, Math.max(start, bounds[2 * piece]), Math.min(end, bounds[2 * piece + 1]))
        .replace(/\r\n?/g, "\n");
      text += this.#isCdata[piece] ? raw : this.references.resolve(raw);
    }
    this.#set(this.cells.add(text), this.cells.end);
  }

  /** Makes a cell of an attribute's value, in which each line end or tab counts as a space. */
  attribute(start: number, end: number): void {
    if (this.#isPlain(start, end, 0)) return this.#set(start, end);
    const raw = decodeLeniently(this.#bytes, start, end).replace(/\r\n|[\r\n\t]/g, " ");
    this.#set(this.cells.add(this.references.resolve(raw)), this.cells.end);
  }

  #set(start: number, end: number): void {
    this.start = start;
    this.end = end;
  }

  /** It has no reference, and no control character from `lowest` on. */
  #isPlain(start: number, end: number, lowest: number): boolean {
    const bytes = this.#bytes;
    for (let at = start; at < end; at++) {
      const byte = bytes[at];
      if (byte === AMPERSAND || (byte <= CR && byte >= lowest)) return false;
    }
    return true;
  }

  #behindIndent(piece: number): number {
    const bytes = this.#bytes, start = this.#bounds[2 * piece], end = this.#bounds[2 * piece + 1];
    let at = start, hasLineEnd = false;
    for (; at < end && bytes[at] <= SPACE; at++) hasLineEnd ||= bytes[at] === LF || bytes[at] === CR;
    return hasLineEnd ? at : start;
  }

  #beforeIndent(piece: number, floor: number): number {
    const bytes = this.#bytes, start = Math.max(floor, this.#bounds[2 * piece]), end = this.#bounds[2 * piece + 1];
    let at = end, hasLineEnd = false;
    for (; at > start && bytes[at - 1] <= SPACE; at--) hasLineEnd ||= bytes[at - 1] === LF || bytes[at - 1] === CR;
    return hasLineEnd ? at : end;
  }
}
