import { decodeLeniently, decodeText } from "../../bytes/bytes.ts";
import { BACKSLASH } from "../format.ts";

/** The id of a name that no record has. */
export const NO_NAME = -1;
/** Stands for the name of the items of arrays. */
export const ITEM = null;

/**
 * The names in a chunk, by id. A name has an id for each depth at which it comes, where the members of a record have depth 1.
 * The record itself has id 0, and the items of arrays have one id for each depth. A name becomes text only when needed.
 */
export class Names {
  readonly size: number;
  readonly #texts: string[] = [];
  /** By depth and name. */
  readonly #ids: Map<string | typeof ITEM, number>[] = [];

  /**
   * `bytes` has each name as it is spelt, with its quotes. `entries` has two words for each: where it begins, and its depth.
   * `arePlain` promises UTF-8 without escapes, in which a name has only one spelling.
   */
  constructor(readonly bytes: Uint8Array, readonly entries: Int32Array, readonly arePlain: boolean) {
    this.size = entries.length >> 1;
  }

  textOf(id: number): string {
    const { bytes, entries: { [2 * id]: start, [2 * id + 2]: end } } = this;
    return this.#texts[id] ??= this.arePlain
      ? decodeText(bytes, start + 1, end - 1)
      : JSON.parse(decodeLeniently(bytes, start, end));
  }

  idOf(depth: number, name: string | typeof ITEM): number {
    return (this.#ids[depth] ??= this.#idsAt(depth)).get(name) ?? NO_NAME;
  }

  hasEscape(id: number): boolean {
    return !this.arePlain && this.bytes.subarray(this.entries[2 * id], this.entries[2 * id + 2]).includes(BACKSLASH);
  }

  /** If some name is spelt in two ways, it gives for each id the one that `idOf` has for its name. */
  unified(): Int32Array | undefined {
    if (this.arePlain) return undefined;
    const ids = Int32Array.from(
      { length: this.size },
      (_, id) => this.#isName(id) ? this.idOf(this.entries[2 * id + 1], this.textOf(id)) : id,
    );
    return ids.some((unified, id) => unified !== id) ? ids : undefined;
  }

  #isName(id: number): boolean {
    return this.entries[2 * id + 2] > this.entries[2 * id];
  }

  /** A spelling with an escape wins, so that the records with that name are known to need spelling anew. */
  #idsAt(depth: number): Map<string | typeof ITEM, number> {
    const ids = new Map<string | typeof ITEM, number>();
    for (let id = 0; id < this.size; id++) {
      if (this.entries[2 * id + 1] !== depth) continue;
      const name = this.#isName(id) ? this.textOf(id) : ITEM;
      if (this.arePlain || this.hasEscape(id) || !ids.has(name)) ids.set(name, id);
    }
    return ids;
  }
}
