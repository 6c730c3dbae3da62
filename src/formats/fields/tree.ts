// Records whose fields may differ, repeat and nest. They are kept as nodes in the order of the input, each of which has
// a field and a piece of text.
import { enlarged } from "../../bytes/arena.ts";
import { Shape } from "../../data/shape.ts";
import type { CellBytes, Spans } from "./cells.ts";
import { Field, type FieldType } from "./field.ts";

/** The keys that a record has had so far. Records that begin alike share these. */
class Keys {
  /** Among the tree's shapes, if some record has just these keys. */
  index?: number;
  #lastField?: Field;
  #last?: Keys;
  #next?: Map<Field, Keys>;

  constructor(readonly before?: Keys, readonly key = "") {}

  with(field: Field): Keys {
    if (field === this.#lastField) return this.#last!;
    if (this.#last) (this.#next ??= new Map()).set(this.#lastField!, this.#last);
    this.#lastField = field;
    return this.#last = this.#next?.get(field) ?? new Keys(this, field.type.key);
  }

  get shape(): Shape {
    const names = [];
    for (let { before, key } = this as Keys; before; { before, key } = before) names.push(key);
    return Shape.of(names.reverse());
  }
}

/** In place of a node. */
export const NONE = -1;

/** A node is the offset of these numbers. `BEFORE` is the last node of its field, in whichever parent. */
const FIELD = 0, CELL = 1, ROW = 2, AFTER = 3, NEXT = 4, BEFORE = 5, START = 6, END = 7, NODE_SIZE = 8;

export class FieldTree {
  readonly root: Field;
  /** By row: its node, and its index into `shapes`. */
  readonly records: number[] = [];
  readonly shapeOf: number[] = [];
  readonly shapes: Shape[] = [];
  readonly #fields: Field[] = [];
  #nodes: Int32Array;
  #length = 0;
  readonly #noKeys = new Keys();
  #keys = this.#noKeys;
  #record = NONE;

  constructor(type: FieldType, readonly cells: CellBytes) {
    this.root = new Field(type);
    this.#nodes = cells.arena.int32(NODE_SIZE * (1 + (cells.chunk.end >> 4)));
  }

  fieldOf(node: number): Field {
    return this.#fields[this.#nodes[node + FIELD]];
  }

  /** Which of its field's nodes it is. */
  cellOf(node: number): number {
    return this.#nodes[node + CELL];
  }

  rowOf(node: number): number {
    return this.#nodes[node + ROW];
  }

  /** The nodes inside one begin here, and go on by `after` until its own `after`. */
  inside(node: number): number {
    return node + NODE_SIZE;
  }

  after(node: number): number {
    return this.#nodes[node + AFTER];
  }

  /** The next one of the same field and parent. */
  next(node: number): number {
    return this.#nodes[node + NEXT];
  }

  /** The last one of the same field. */
  before(node: number): number {
    return this.#nodes[node + BEFORE];
  }

  /** Whether it is the `next` of another. */
  isRepeat(node: number): boolean {
    return this.before(node) !== NONE && this.next(this.before(node)) === node;
  }

  /** Of its text, or -1 for `null`. */
  lengthOf(node: number): number {
    return this.#nodes[node + END] - this.#nodes[node + START];
  }

  /** The texts of a field, by `cellOf` or by `rowOf`. */
  spansOf(field: Field, by: "cell" | "row"): Spans {
    const nodes = this.#nodes, place = by === "cell" ? CELL : ROW;
    const spans = this.cells.arena.int32(2 * (by === "cell" ? field.count : this.records.length)).fill(0);
    for (let node = field.lastNode; node !== NONE; node = nodes[node + BEFORE]) {
      spans[2 * nodes[node + place]] = nodes[node + START];
      spans[2 * nodes[node + place] + 1] = nodes[node + END] + 1;
    }
    return spans;
  }

  /** Gives the record's node. */
  beginRecord(): number {
    this.#keys = this.#noKeys;
    return this.#record = this.#append(this.root);
  }

  endRecord(): void {
    this.close(this.#record, 0, -1);
    this.records.push(this.#record);
    this.shapeOf.push(this.#keys.index ??= this.shapes.push(this.#keys.shape) - 1);
    this.#record = NONE;
  }

  /** Forgets the record that has been begun, if any. */
  dropRecord(): void {
    while (this.#record !== NONE && this.#length > this.#record) {
      const node = this.#length -= NODE_SIZE, field = this.fieldOf(node);
      field.count--;
      field.lastNode = this.before(node);
      field.lastParent = NONE;
    }
    this.#record = NONE;
  }

  /** Gives a new node inside `parent`. Those that are opened before it is closed lie inside it. */
  open(field: Field, parent: number): number {
    const node = this.#append(field);
    if (field.lastParent === parent) {
      this.#nodes[this.before(node) + NEXT] = node;
      field.repeats = true;
    } else if (parent === this.#record) this.#keys = this.#keys.with(field);
    else this.fieldOf(parent).nests = true;
    field.lastParent = parent;
    return node;
  }

  /** Gives the node its text, which is `null` from 0 to -1. */
  close(node: number, start: number, end: number): void {
    const nodes = this.#nodes;
    nodes[node + START] = start;
    nodes[node + END] = end;
    nodes[node + AFTER] = this.#length;
  }

  /** What the records show of their fields. With `keepsShapes`, a field that has once been a list or an object stays so. */
  learn(keepsShapes: boolean): { type: FieldType; isTentative: boolean } {
    const all = [this.root];
    for (const field of all) for (const member of field.members.values()) all.push(member);
    const { columns, isTentative } = this.cells.infer(
      all.map(({ type: { column } }) => column.isDeclared ? column : { name: column.name, type: "string" }),
      all.map((field) => {
        const spans = this.spansOf(field, "cell");
        const hasText = spans.some((start, at) => at % 2 === 0 && spans[at + 1] - start > 1);
        return hasText || !(field.nests || field === this.root) ? spans : undefined;
      }),
    );
    const columnOf = new Map(all.map((field, index) => [field, columns[index]]));
    const typeOf = (field: Field): FieldType => ({
      ...field.type,
      column: columnOf.get(field)!,
      ...keepsShapes &&
        { isList: field.type.isList || field.repeats, isObject: field.type.isObject || field.nests, isSettled: true },
      members: Array.from(field.members.values(), typeOf),
    });
    return { type: typeOf(this.root), isTentative };
  }

  #append(field: Field): number {
    const node = this.#length;
    if (node === this.#nodes.length) this.#nodes = enlarged(this.#nodes, node, this.cells.arena);
    if (field.number < 0) field.number = this.#fields.push(field) - 1;
    const nodes = this.#nodes;
    nodes[node + FIELD] = field.number;
    nodes[node + CELL] = field.count++;
    nodes[node + ROW] = this.records.length;
    nodes[node + NEXT] = NONE;
    nodes[node + BEFORE] = field.lastNode;
    this.#length += NODE_SIZE;
    return field.lastNode = node;
  }
}
