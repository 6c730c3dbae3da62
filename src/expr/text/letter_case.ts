import type { Cells } from "../../data/cells.ts";
import { kernels } from "../../kernels/built/texts.ts";
import { addressOf, fillInside, type KernelArena, permanentBytes } from "../../kernels/memory.ts";
import type { TextColumn } from "./column.ts";
import { pop, pushAny, settle, stack } from "./stack.ts";

/** In the table: the character's bytes can't be replaced where they stand, or stay as they are. */
const IRREGULAR = -1, SAME = -2;

const encoder = new TextEncoder();

/** A change of letter case. What it does beyond ASCII is learnt from `change`, one character at a time. */
export class CaseChange {
  /** By code point, the bytes of the changed character as a word, or 0 if it has not been met. */
  #known?: Int32Array;
  readonly #first: number;

  /** `first` is the first of the 26 ASCII letters that it changes. */
  constructor(readonly change: (text: string) => string, first: string) {
    this.#first = first.charCodeAt(0);
  }

  /** Changes the last text of the stack. */
  readonly call = (start: number): number => {
    const end = stack.at, length = end - start;
    stack.reserve(length);
    const from = stack.bytes.byteOffset + start, table = this.#table.byteOffset;
    let outcome;
    while ((outcome = kernels.changeCase(from, length, from + length, this.#first, table)) > 0) this.#learn(outcome);
    return outcome === IRREGULAR ? pushAny(this.change(pop(start)!)) : settle(start, end, end + length);
  };

  /** Changes the cells of some rows into an empty column, and gives the rows that it has left. */
  readonly ofCells = (
    cells: Cells,
    rows: Int32Array,
    { texts, offsets }: TextColumn,
    scratch: KernelArena,
  ): Int32Array => {
    texts.reserve(kernels.textBytes(addressOf(cells), rows.length));
    const rest = scratch.int32(rows.length), state = scratch.int32(3).fill(0);
    const proceed = () =>
      kernels.changeCases(
        addressOf(cells),
        addressOf(rows),
        rows.length,
        this.#first,
        addressOf(this.#table),
        addressOf(texts.bytes),
        addressOf(offsets),
        addressOf(rest),
        addressOf(state),
      );
    for (let needed; (needed = proceed()) > 0;) this.#learn(needed);
    texts.at = state[1];
    return rest.subarray(0, state[2]);
  };

  get #table(): Int32Array {
    if (!this.#known) {
      const { buffer, byteOffset } = permanentBytes(4 * 0x10000);
      fillInside(this.#known = new Int32Array(buffer, byteOffset, 0x10000), 0);
    }
    return this.#known;
  }

  #learn(codePoint: number): void {
    const character = String.fromCharCode(codePoint), changed = this.change(character), bytes = encoder.encode(changed);
    // The small form of a sigma depends on its place in the word.
    const isRegular = bytes.length === (codePoint < 0x800 ? 2 : 3) && character !== "Σ";
    const word = isRegular ? bytes.reduceRight((word, byte) => word << 8 | byte) : IRREGULAR;
    this.#table[codePoint] = changed === character ? SAME : word;
  }
}
