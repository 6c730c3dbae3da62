import { enlarged, heap } from "../../bytes/arena.ts";
import { KeyTable } from "../../data/key_table.ts";
import { Shape, type ShapeCatalogue } from "../../data/shape.ts";
import { Names } from "./names.ts";

/** The layout of a record that is no object. */
export const BARE = 0;

/** Later layouts are mostly those of a single record, and not worth a shape that is shared. */
const SHARED_SHAPES = 64;
/** Among more members than this, one is found through an index. */
const FEW_MEMBERS = 255;
/** The names that came first are most likely the common ones, and each layout notes where it has these. */
const FIRST_NAMES = 64;
const MOST_LAYOUTS = 2048, MOST_BYTES = 2 ** 20;

/**
 * Numbers the layouts of an input's records: the sequences in which their names come. Where keys are
 * shuffled, optional or ids, each record has a layout of its own, so a new one makes neither text nor arrays.
 */
export class Layouts implements ShapeCatalogue {
  /** By layout. */
  readonly shapes: Shape[] = [Shape.BARE];
  /** The layouts with a name that comes twice or has an escape, which an encoder would not write as they stand. */
  readonly odd = new Set<number>();
  readonly names = new Names();

  /** By name: the last layout to be made with it. */
  #lastUses: Int32Array = new Int32Array(16);

  readonly #sequences: KeyTable;
  /** The names of each layout from `#bounds[layout]` on, and behind them those of the record that is being read. */
  #members: Int32Array;
  #view: DataView;
  #bounds: Int32Array;
  #length = 0;
  /** By layout and then name: which member that is, counting from 1. */
  #places: Uint8Array;
  readonly #indexes = new Map<number, Map<number, number>>();

  /** It takes over the memory that only reading needs from its `predecessor`, whose batches may live on. */
  constructor(predecessor?: Layouts) {
    this.#sequences = predecessor ? predecessor.#sequences : new KeyTable();
    this.#sequences.clear();
    this.#members = new Int32Array(predecessor ? (predecessor.#length * 9 >> 3) + 64 : 64);
    this.#view = new DataView(this.#members.buffer);
    this.#bounds = new Int32Array((predecessor ? predecessor.shapes.length * 9 >> 3 : 0) + 4);
    this.#places = new Uint8Array(FIRST_NAMES * this.#bounds.length);
  }

  /** It is time to start afresh, or memory would grow with the input. */
  get isFull(): boolean {
    return this.shapes.length > MOST_LAYOUTS || this.names.byteSize + 8 * this.#length > MOST_BYTES;
  }

  /** Begins a record. */
  begin(): void {
    this.#length = this.#bounds[this.shapes.length];
    this.names.hadEscape = false;
  }

  add(name: number): void {
    // A key table reads past the end of a key.
    if (this.#length + 4 > this.#members.length) this.#grow();
    this.#members[this.#length++] = name;
  }

  /** Ends the record, and gives its layout. */
  end(): number {
    const start = this.#bounds[this.shapes.length];
    const layout = this.#sequences.add(this.#view, 4 * start, 4 * this.#length) + 1;
    if (layout === this.shapes.length) this.#make(layout, start);
    if (this.names.hadEscape) this.odd.add(layout);
    return layout;
  }

  has(layout: number, name: string): boolean {
    return this.memberOf(layout, this.names.numberOf(name)) >= 0;
  }

  namesOf(layout: number): string[] {
    const start = this.#bounds[layout], names = new Array<string>(this.#bounds[layout + 1] - start);
    for (let i = 0; i < names.length; i++) names[i] = this.names.textOf(this.#members[start + i]);
    return this.odd.has(layout) ? [...new Set(names)] : names;
  }

  /** Which member of the layout has this name, or -1. As in `JSON.parse`, the last of that name wins. */
  memberOf(layout: number, name: number): number {
    const members = this.#members, start = this.#bounds[layout];
    let at = this.#bounds[layout + 1] - 1;
    if (at - start >= FEW_MEMBERS) return this.#indexOf(layout).get(name) ?? -1;
    if (name < FIRST_NAMES) return this.#places[layout * FIRST_NAMES + name] - 1;
    while (at >= start && members[at] !== name) at--;
    return at - start;
  }

  /** `memberOf` for each of these layouts. */
  membersOf(layouts: number[], name: number, members: Int32Array): Int32Array {
    for (let i = 0; i < layouts.length; i++) members[i] = this.memberOf(layouts[i], name);
    return members;
  }

  #indexOf(layout: number): Map<number, number> {
    return this.#indexes.getOrInsertComputed(layout, () => {
      const names = this.#members.subarray(this.#bounds[layout], this.#bounds[layout + 1]);
      return new Map(Array.from(names, (name, member) => [name, member]));
    });
  }

  #make(layout: number, start: number): void {
    if (this.names.size > this.#lastUses.length) this.#lastUses = enlarged(this.#lastUses, this.names.size, heap);
    if (layout + 2 > this.#bounds.length) {
      const places = this.#places;
      this.#bounds = enlarged(this.#bounds, layout + 2, heap);
      (this.#places = new Uint8Array(FIRST_NAMES * this.#bounds.length)).set(places);
    }
    for (let at = start; at < this.#length; at++) {
      const name = this.#members[at];
      if (this.#lastUses[name] === layout) this.odd.add(layout);
      this.#lastUses[name] = layout;
      if (name < FIRST_NAMES) this.#places[layout * FIRST_NAMES + name] = at - start + 1;
    }
    this.#bounds[layout + 1] = this.#length;
    this.shapes.push(layout <= SHARED_SHAPES ? Shape.of(this.namesOf(layout)) : Shape.rare(this, layout));
  }

  #grow(): void {
    this.#members = enlarged(this.#members, this.#length + 4, heap);
    this.#view = new DataView(this.#members.buffer);
  }
}
