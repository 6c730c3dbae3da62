import type { Objects } from "../../data/column.ts";
import { Shape } from "../../data/shape.ts";
import type { Names } from "./names.ts";
import { OPEN_OBJECT } from "./syntax.ts";
import type { Place, Tape } from "./tape.ts";

/** A sequence of names, in a trie of those that objects begin with. */
class Sequence {
  /** The index of its shape, once an object has ended here. */
  shape = -1;
  readonly #longer = new Map<number, Sequence>();
  /** Most objects go on as the last one did. */
  #lastId = -1;
  #last?: Sequence;

  constructor(readonly id = -1, readonly shorter?: Sequence) {}

  with(id: number): Sequence {
    if (id !== this.#lastId) {
      this.#last = this.#longer.getOrInsertComputed(this.#lastId = id, () => new Sequence(id, this));
    }
    return this.#last!;
  }
}

/** `Column.objectShapes` for the values at a place, which lie at `depth`. It reads only the ids on the tape. */
export function objectShapesAt(
  { bytes, spans, nested }: Tape,
  names: Names,
  { entries, offset }: Place,
  depth: number,
  rows: Int32Array,
): Omit<Objects, "column"> | undefined {
  // Without a second part of the tape, any object is empty.
  if (!nested) return undefined;
  const { ids, ranges } = nested, depths = names.entries, empty = new Sequence(), shapes = [Shape.BARE];
  let shapeOf: Int32Array | undefined;
  for (let i = 0; i < rows.length; i++) {
    const entry = entries[rows[i]] + offset, start = spans[2 * entry];
    if (bytes[start] !== OPEN_OBJECT || start === spans[2 * entry + 1]) continue;
    let sequence = empty;
    for (let inner = ranges[2 * entry], end = ranges[2 * entry + 1]; inner < end; inner++) {
      if (depths[2 * ids[inner] + 1] === depth + 1) sequence = sequence.with(ids[inner]);
    }
    if (sequence.shape < 0) sequence.shape = shapes.push(shapeFor(sequence, names)) - 1;
    (shapeOf ??= new Int32Array(entries.length))[rows[i]] = sequence.shape;
  }
  return shapeOf && { shapes, shapeOf };
}

function shapeFor(sequence: Sequence, names: Names): Shape {
  const texts: string[] = [];
  for (let each = sequence; each.shorter; each = each.shorter) texts.push(names.textOf(each.id));
  return Shape.of([...new Set(texts.reverse())]);
}
