import { BACKSLASHES, firstHit, specials } from "../words.ts";
import { JsonReader } from "../../core/json_read.ts";

/** A reader of padded bytes, which lets it pass over strings a word at a time. */
export class ChunkReader extends JsonReader {
  /** All the words of strings passed over, ORed together. */
  seen = 0;

  constructor(bytes: Uint8Array, readonly view: DataView, end: number, stored = false) {
    super(bytes, end, stored);
  }

  protected override endOfPlainText(at: number): number {
    let word: number, hits: number, seen = 0;
    for (; (hits = specials(word = this.view.getInt32(at, true), BACKSLASHES)) === 0; at += 4) seen |= word;
    this.seen |= seen | word;
    return at + firstHit(hits);
  }
}
