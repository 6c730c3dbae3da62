import { enlarged, heap } from "../../core/arena.ts";
import { ByteWriter, decodeLeniently, decodeText } from "../../core/bytes.ts";
import { KeyTable } from "../../core/key_table.ts";
import { Shape, type ShapeCatalogue } from "../../core/shape.ts";

/** The layout of a record that is no object. */
export const BARE = 0;

/** Later layouts are mostly those of a single record, and not worth a shape that is shared. */
const SHARED_SHAPES = 64;
/** Among more members than this, one is found through an index. */
const FEW_MEMBERS = 256;
const MOST_LAYOUTS = 2048, MOST_BYTES = 2 ** 20;

const spelt = new ByteWriter();

/**
 * Numbers the names of an input's records and their layouts: the sequences in which those names come. Where keys are
 * shuffled, optional or ids, each record has a layout of its own, so a new one makes neither text nor arrays.
 */
export class Layouts implements ShapeCatalogue {
  /** By layout. */
  readonly shapes: Shape[] = [Shape.BARE];
  /** The layouts with a name that comes twice or has an escape, which an encoder would not write as they stand. */
  readonly odd = new Set<number>();

  /** As `JSON.stringify` spells them, without the quotes. */
  readonly #names = new KeyTable();
  /** Those names that have been asked for, as text. */
  readonly #numbers = new Map<string, number>();
  readonly #texts = new Map<number, string>();
  /** The spellings that have an escape, and the name that each stands for. */
  readonly #escaped = new KeyTable();
  readonly #nameOfEscaped: number[] = [];
  /** By name: the last layout to be made with it. */
  #lastUses: Int32Array = new Int32Array(16);

  readonly #sequences = new KeyTable();
  /** The names of each layout from `#bounds[layout]` on, and behind them those of the record that is being read. */
  #members: Int32Array = new Int32Array(64);
  #view = new DataView(this.#members.buffer);
  #bounds: Int32Array = new Int32Array(16);
  #length = 0;
  #hasEscape = false;
  readonly #indexes = new Map<number, Map<number, number>>();

  /** It is time to start afresh, or memory would grow with the input. */
  get isFull(): boolean {
    const size = this.#names.byteSize + this.#escaped.byteSize + this.#sequences.byteSize;
    return this.shapes.length > MOST_LAYOUTS || size > MOST_BYTES;
  }

  /** Begins a record. */
  begin(): void {
    this.#length = this.#bounds[this.shapes.length];
    this.#hasEscape = false;
  }

  /** Adds the name that is spelt from `start` to `end`, quotes included. */
  add(bytes: Uint8Array, view: DataView, start: number, end: number, hasEscape: boolean): void {
    const name = hasEscape ? this.#unescape(bytes, view, start, end) : this.#names.addBytes(view, start + 1, end - 1);
    // A key table reads past the end of a key.
    if (this.#length + 4 > this.#members.length) this.#grow();
    this.#members[this.#length++] = name;
  }

  /** Ends the record, and gives its layout. */
  end(): number {
    const start = this.#bounds[this.shapes.length];
    const layout = this.#sequences.addBytes(this.#view, 4 * start, 4 * this.#length) + 1;
    if (layout === this.shapes.length) this.#make(layout, start);
    if (this.#hasEscape) this.odd.add(layout);
    return layout;
  }

  numberOf(name: string): number {
    return this.#numbers.get(name) ?? this.#enter(name);
  }

  has(layout: number, name: string): boolean {
    return this.memberOf(layout, this.numberOf(name)) >= 0;
  }

  namesOf(layout: number): string[] {
    const start = this.#bounds[layout], names = new Array<string>(this.#bounds[layout + 1] - start);
    for (let i = 0; i < names.length; i++) names[i] = this.#textOf(this.#members[start + i]);
    return this.odd.has(layout) ? [...new Set(names)] : names;
  }

  /** Which member of the layout has this name, or -1. As in `JSON.parse`, the last of that name wins. */
  memberOf(layout: number, name: number): number {
    const members = this.#members, start = this.#bounds[layout];
    let at = this.#bounds[layout + 1] - 1;
    if (at - start >= FEW_MEMBERS) return this.#indexOf(layout).get(name) ?? -1;
    while (at >= start && members[at] !== name) at--;
    return at - start;
  }

  #indexOf(layout: number): Map<number, number> {
    return this.#indexes.getOrInsertComputed(layout, () => {
      const names = this.#members.subarray(this.#bounds[layout], this.#bounds[layout + 1]);
      return new Map(Array.from(names, (name, member) => [name, member]));
    });
  }

  #unescape(bytes: Uint8Array, view: DataView, start: number, end: number): number {
    this.#hasEscape = true;
    const spelling = this.#escaped.addBytes(view, start, end);
    return this.#nameOfEscaped[spelling] ??= this.numberOf(JSON.parse(decodeLeniently(bytes, start, end)));
  }

  #enter(name: string): number {
    spelt.at = 0;
    spelt.text(JSON.stringify(name));
    const number = this.#names.addBytes(spelt.view, 1, spelt.at - 1);
    this.#numbers.set(name, number);
    this.#texts.set(number, name);
    return number;
  }

  /** A name that was not entered as text has no escape. */
  #textOf(name: number): string {
    let text = this.#texts.get(name);
    if (text === undefined) {
      const bytes = this.#names.key(name);
      this.#texts.set(name, text = decodeText(bytes, 0, bytes.length));
    }
    return text;
  }

  #make(layout: number, start: number): void {
    if (this.#names.size > this.#lastUses.length) this.#lastUses = enlarged(this.#lastUses, this.#names.size, heap);
    for (let at = start; at < this.#length; at++) {
      const name = this.#members[at];
      if (this.#lastUses[name] === layout) this.odd.add(layout);
      this.#lastUses[name] = layout;
    }
    if (layout + 2 > this.#bounds.length) this.#bounds = enlarged(this.#bounds, layout + 2, heap);
    this.#bounds[layout + 1] = this.#length;
    this.shapes.push(layout <= SHARED_SHAPES ? Shape.of(this.namesOf(layout)) : Shape.rare(this, layout));
  }

  #grow(): void {
    this.#members = enlarged(this.#members, this.#length + 4, heap);
    this.#view = new DataView(this.#members.buffer);
  }
}
