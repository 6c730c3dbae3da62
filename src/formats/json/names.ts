import { ByteWriter, decodeLeniently, decodeText } from "../../core/bytes.ts";
import { KeyTable } from "../../core/key_table.ts";
import type { Skipper } from "./skipper.ts";

const spelt = new ByteWriter();

/** Numbers the names of members, from 0 on. A name becomes text only if it is asked for. */
export class Names {
  /** Of the name just read. */
  number = 0;

  /** As `JSON.stringify` spells them, without the quotes. */
  readonly #table = new KeyTable();
  readonly #numbers = new Map<string, number>();
  readonly #texts = new Map<number, string>();
  /** The spellings that have an escape, and the name that each stands for. */
  readonly #escaped = new KeyTable();
  readonly #numberOfEscaped: number[] = [];

  get size(): number {
    return this.#table.size;
  }

  get byteSize(): number {
    return this.#table.byteSize + this.#escaped.byteSize;
  }

  /** Passes over the name whose quote is at `at` as `skipper.text` does, and sets `number`. */
  read(skipper: Skipper, at: number): number {
    skipper.hasEscape = false;
    const { bytes, view } = skipper, end = skipper.text(at);
    if (end < 0) return -1;
    if (!skipper.hasEscape) this.number = this.#table.addBytes(view, at + 1, end - 1);
    else {
      const spelling = this.#escaped.addBytes(view, at, end);
      this.number = this.#numberOfEscaped[spelling] ??= this.numberOf(JSON.parse(decodeLeniently(bytes, at, end)));
    }
    return end;
  }

  numberOf(name: string): number {
    return this.#numbers.get(name) ?? this.#enter(name);
  }

  textOf(number: number): string {
    let text = this.#texts.get(number);
    if (text === undefined) {
      // A name that was not entered as text has no escape.
      const bytes = this.#table.key(number);
      this.#texts.set(number, text = decodeText(bytes, 0, bytes.length));
    }
    return text;
  }

  #enter(name: string): number {
    spelt.at = 0;
    spelt.text(JSON.stringify(name));
    const number = this.#table.addBytes(spelt.view, 1, spelt.at - 1);
    this.#numbers.set(name, number);
    this.#texts.set(number, name);
    return number;
  }
}
