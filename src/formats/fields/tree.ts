// Records whose fields may differ, repeat and nest. Each field keeps its cells as a column does, and nodes in the order
// of the input say where each belongs.
import { Shape } from "../../data/shape.ts";
import type { CsvColumn } from "../csv/typing.ts";
import type { ReadOptions } from "../options.ts";
import type { CellBytes } from "./cells.ts";

/** What the head of an input showed of a field. It is plain JSON. */
export interface FieldType {
  /** Tells it from the others in its parent, as the format sees fit. */
  id: string;
  key: string;
  column: CsvColumn;
  /** It is a list even where it comes once. */
  isList?: boolean;
  /** It is an object even where it has only text. */
  isObject?: boolean;
  members?: FieldType[];
}

/** A field at one path, with its cells in one chunk. */
export class Field {
  readonly members: Map<string, Field> = new Map();
  readonly keys: Set<string> = new Set();
  /** See `Spans`. */
  readonly spans: number[] = [];
  /** For a field of the record itself: the row of each cell. */
  readonly rows: number[] = [];
  lastNode = -1;
  lastParent = -1;
  /** What it has done in this chunk. */
  repeats = false;
  nests = false;

  constructor(readonly type: FieldType) {
    for (const member of type.members ?? []) this.add(member);
  }

  add(type: FieldType): Field {
    const field = new Field(type);
    this.members.set(type.id, field);
    this.keys.add(type.key);
    return field;
  }

  /** The path of a member, as options name it. */
  pathOf(key: string): string {
    return this.type.column.name ? `${this.type.column.name}.${key}` : key;
  }
}

/** The type of records before any has been seen. */
export const NO_FIELDS: FieldType = { id: "", key: "", column: { name: "", type: "string" } };

/** A field that the head did not have. Each of its cells is typed by itself, unless an option says how. */
export function newColumn(name: string, { types, infer, date_order, decimal }: ReadOptions): CsvColumn {
  const type = types?.get(name), notation = decimal === "," ? "comma" : undefined;
  if (type) return { name, type, isDeclared: true, notation: type === "date" ? date_order ?? "date" : notation };
  return infer === false ? { name, type: "string" } : { name, type: "unknown", dateOrder: date_order, notation };
}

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

/** In `next`: the field does not come again in this parent. */
export const NONE = -1;

export class FieldTree {
  readonly root: Field;
  /** By node: its field, and which of the field's cells it has. */
  readonly fields: Field[] = [];
  readonly cellOf: number[] = [];
  /** By node: the first node that is not inside it. */
  readonly after: number[] = [];
  /** By node: the next one of the same field and parent. */
  readonly next: number[] = [];
  /** By node: whether it is the `next` of another. */
  readonly isRepeat: boolean[] = [];
  /** By row: its node, and its index into `shapes`. */
  readonly records: number[] = [];
  readonly shapeOf: number[] = [];
  readonly shapes: Shape[] = [];
  readonly #noKeys = new Keys();
  #keys = this.#noKeys;
  #record = NONE;

  constructor(type: FieldType, readonly cells: CellBytes) {
    this.root = new Field(type);
  }

  /** Gives the record's node. */
  beginRecord(): number {
    this.#keys = this.#noKeys;
    return this.#record = this.#append(this.root, false);
  }

  endRecord(): void {
    this.close(this.#record, 0, -1);
    this.records.push(this.#record);
    this.shapeOf.push(this.#keys.index ??= this.shapes.push(this.#keys.shape) - 1);
    this.#record = NONE;
  }

  /** Forgets the record that has been begun, if any. */
  dropRecord(): void {
    if (this.#record === NONE) return;
    for (let node = this.fields.length - 1; node >= this.#record; node--) {
      const field = this.fields[node];
      field.spans.length = 2 * this.cellOf[node];
      field.rows.length = Math.min(field.rows.length, this.cellOf[node]);
      field.lastParent = NONE;
    }
    for (const list of [this.fields, this.cellOf, this.after, this.next, this.isRepeat]) list.length = this.#record;
    this.#record = NONE;
  }

  /** Gives a new node inside `parent`. Those that are opened before it is closed lie inside it. */
  open(field: Field, parent: number): number {
    const isRepeat = field.lastParent === parent, node = this.#append(field, isRepeat);
    if (isRepeat) {
      this.next[field.lastNode] = node;
      field.repeats = true;
    }
    field.lastNode = node;
    field.lastParent = parent;
    if (parent !== this.#record) this.fields[parent].nests = true;
    else {
      field.rows.push(this.records.length);
      if (!isRepeat) this.#keys = this.#keys.with(field);
    }
    return node;
  }

  /** Gives the node its text, which is `null` from 0 to -1. */
  close(node: number, start: number, end: number): void {
    this.fields[node].spans.push(start, end + 1);
    this.after[node] = this.fields.length;
  }

  /** What the records show of their fields. With `keepsShapes`, a field that has once been a list or an object stays so. */
  learn(keepsShapes: boolean): { type: FieldType; isTentative: boolean } {
    const all = [this.root];
    for (const field of all) for (const member of field.members.values()) all.push(member);
    const { columns, isTentative } = this.cells.infer(
      all.map(({ type: { column } }) => column.isDeclared ? column : { name: column.name, type: "string" }),
      all.map(({ spans, nests }) => {
        const hasText = spans.some((start, at) => at % 2 === 0 && spans[at + 1] - start > 1);
        return hasText || !nests ? Int32Array.from(spans) : undefined;
      }).with(0, undefined),
    );
    const columnOf = new Map(all.map((field, index) => [field, columns[index]]));
    const typeOf = (field: Field): FieldType => ({
      ...field.type,
      column: columnOf.get(field)!,
      ...keepsShapes && { isList: field.type.isList || field.repeats, isObject: field.nests },
      members: Array.from(field.members.values(), typeOf),
    });
    return { type: typeOf(this.root), isTentative };
  }

  #append(field: Field, isRepeat: boolean): number {
    this.cellOf.push(field.spans.length >> 1);
    this.after.push(NONE);
    this.next.push(NONE);
    this.isRepeat.push(isRepeat);
    return this.fields.push(field) - 1;
  }
}
