import { Shape, type ShapeCatalogue } from "../../data/shape.ts";
import type { Names } from "./names.ts";

/** Where a chunk has more layouts than this, most are those of a few records, and not worth a shape that is shared. */
const SHARED_SHAPES = 64;
/** Among more members than this, one is found through an index. */
const FEW_MEMBERS = 64;

/**
 * The layouts of a chunk's records, which are the sequences in which their names come. Where keys are shuffled, optional or
 * ids, each record has a layout of its own, so a layout makes neither text nor arrays until its names are asked for.
 */
export class Layouts implements ShapeCatalogue {
  readonly size: number;
  /** Some layout has a name twice or with an escape, so an encoder would not write its records as they stand. */
  readonly isOdd: boolean;
  readonly #indexes = new Map<number, Map<number, number>>();

  /**
   * From `bounds[layout]` to the next bound, `members` has the id of the record and then those of its members. A record that
   * is no object has none. Shapes outlive their batch, so both arrays lie on the heap.
   */
  constructor(readonly names: Names, readonly members: Int32Array, readonly bounds: Int32Array) {
    this.size = bounds.length - 1;
    this.isOdd = hasRepeats(members, names.size) || (!names.arePlain && this.#hasEscapes());
  }

  /** By layout. */
  shapes(): Shape[] {
    const { size, bounds } = this, shapes: Shape[] = [];
    for (let layout = 0; layout < size; layout++) {
      if (bounds[layout] === bounds[layout + 1]) shapes.push(Shape.BARE);
      else shapes.push(size <= SHARED_SHAPES ? Shape.of(this.namesOf(layout)) : Shape.rare(this, layout));
    }
    return shapes;
  }

  has(layout: number, name: string): boolean {
    return this.offsetOf(layout, this.names.idOf(1, name)) > 0;
  }

  namesOf(layout: number): string[] {
    const names: string[] = [];
    for (let at = this.bounds[layout] + 1; at < this.bounds[layout + 1]; at++) {
      names.push(this.names.textOf(this.members[at]));
    }
    return this.isOdd ? [...new Set(names)] : names;
  }

  /** How many entries a member lies behind its record, or 0. As in `JSON.parse`, the last of that name wins. */
  offsetOf(layout: number, id: number): number {
    const { members } = this, start = this.bounds[layout];
    let at = this.bounds[layout + 1] - 1;
    if (at - start > FEW_MEMBERS) return this.#indexOf(layout).get(id) ?? 0;
    while (at > start && members[at] !== id) at--;
    return Math.max(at - start, 0);
  }

  /** `offsetOf` by layout. */
  offsetsOf(id: number): Int32Array {
    const offsets = new Int32Array(this.size);
    for (let layout = 0; layout < offsets.length; layout++) offsets[layout] = this.offsetOf(layout, id);
    return offsets;
  }

  #indexOf(layout: number): Map<number, number> {
    return this.#indexes.getOrInsertComputed(layout, () => {
      const ids = this.members.subarray(this.bounds[layout], this.bounds[layout + 1]);
      return new Map(Array.from(ids, (id, offset) => [id, offset]));
    });
  }

  #hasEscapes(): boolean {
    return new Set(this.members).values().some((id) => this.names.hasEscape(id));
  }
}

/** Whether an id comes twice in one layout. Each layout begins with 0. */
function hasRepeats(members: Int32Array, idCount: number): boolean {
  const lastPlaces = new Int32Array(idCount);
  for (let at = 0; at < members.length; at++) {
    if (lastPlaces[members[at]] > lastPlaces[0]) return true;
    lastPlaces[members[at]] = at;
  }
  return false;
}
