import type { ByteWriter } from "../../bytes/bytes.ts";
import { FEW_SHAPES } from "../../data/batch.ts";
import { Column, type Needle, needleOf } from "../../data/column.ts";
import type { Fields, Value } from "../../data/value.ts";
import type { Scan } from "../format.ts";
import { type Field, type FieldTree, NONE } from "./tree.ts";

const COMMA = 0x2c, OPEN_ARRAY = 0x5b, CLOSE_ARRAY = 0x5d, OPEN_OBJECT = 0x7b, CLOSE_OBJECT = 0x7d;

/** The key of an object's own text, and the one for an object that has a field of that name. */
export const TEXT_KEY = "text", OTHER_TEXT_KEY = "#text";

/** The records of a tree that is complete. */
export function backingOf(tree: FieldTree): Scan["backing"] {
  const { root, records, shapes, cells } = tree, values = new NodeValues(tree);
  const fields = new Map(Array.from(root.members.values(), (field) => [field.type.key, field]));
  return {
    rowCount: records.length,
    shapes,
    shapeOf: shapes.length > 1 ? Int32Array.from(tree.shapeOf) : undefined,
    hasFixedColumns: false,
    whole: shapes.length > FEW_SHAPES ? new NodeColumn(values, records) : undefined,
    column(name) {
      const field = fields.get(name)!, { type, spans, rows } = field;
      if (type.isList || type.isObject || field.repeats || field.nests) {
        return new NodeColumn(values, nodesOf(tree, field));
      }
      const byRow = cells.arena.int32(2 * records.length).fill(0);
      for (let cell = 0; cell < rows.length; cell++) {
        byRow[2 * rows[cell]] = spans[2 * cell];
        byRow[2 * rows[cell] + 1] = spans[2 * cell + 1];
      }
      return cells.column(byRow, type.column);
    },
  };
}

/** By row, the first node of one of the record's own fields. */
function nodesOf({ records, fields, after }: FieldTree, field: Field): Int32Array {
  const nodes = new Int32Array(records.length).fill(NONE);
  for (const row of field.rows) {
    if (nodes[row] !== NONE) continue;
    let node = records[row] + 1;
    while (fields[node] !== field) node = after[node];
    nodes[row] = node;
  }
  return nodes;
}

class NodeColumn extends Column {
  constructor(readonly values: NodeValues, readonly nodes: ArrayLike<number>) {
    super();
  }

  value(row: number): Value {
    return this.nodes[row] === NONE ? null : this.values.all(this.nodes[row]);
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    if (this.nodes[row] === NONE) out.text("null");
    else this.values.writeAll(this.nodes[row], out, stored);
  }
}

/** What is needed to read and write the cells of a field. */
interface Access {
  column: Column;
  label: Needle;
  textKey: string;
}

/** Gives nodes as values, or as the JSON of those. */
class NodeValues {
  readonly #access = new Map<Field, Access>();

  constructor(readonly tree: FieldTree) {}

  /** A node and its repeats. */
  all(first: number): Value {
    if (!this.#isList(first)) return this.#one(first);
    const items = [];
    for (let node = first; node !== NONE; node = this.tree.next[node]) items.push(this.#one(node));
    return items;
  }

  writeAll(first: number, out: ByteWriter, stored: boolean): void {
    if (!this.#isList(first)) return this.#writeOne(first, out, stored);
    for (let node = first; node !== NONE; node = this.tree.next[node]) {
      out.byte(node === first ? OPEN_ARRAY : COMMA);
      this.#writeOne(node, out, stored);
    }
    out.byte(CLOSE_ARRAY);
  }

  #one(node: number): Value {
    const { fields, after, isRepeat, cellOf } = this.tree, { column, textKey } = this.#accessOf(fields[node]);
    if (!this.#isObject(node)) return column.value(cellOf[node]);
    const object: Fields = new Map();
    for (let member = node + 1; member < after[node]; member = after[member]) {
      if (!isRepeat[member]) object.set(fields[member].type.key, this.all(member));
    }
    return this.#spanOf(node) > 1 ? object.set(textKey, column.value(cellOf[node])) : object;
  }

  #writeOne(node: number, out: ByteWriter, stored: boolean): void {
    const { fields, after, isRepeat, cellOf } = this.tree, { column, textKey } = this.#accessOf(fields[node]);
    if (!this.#isObject(node)) return column.writeJson(cellOf[node], out, stored);
    out.byte(OPEN_OBJECT);
    for (let member = node + 1; member < after[node]; member = after[member]) {
      if (isRepeat[member]) continue;
      if (member > node + 1) out.byte(COMMA);
      const { label } = this.#accessOf(fields[member]);
      out.copyText(label.view, 0, label.length);
      this.writeAll(member, out, stored);
    }
    if (this.#spanOf(node) > 1) {
      out.text(`${after[node] > node + 1 ? "," : ""}"${textKey}":`);
      column.writeJson(cellOf[node], out, stored);
    }
    out.byte(CLOSE_OBJECT);
  }

  #isList(node: number): boolean {
    return this.tree.next[node] !== NONE || this.tree.fields[node].type.isList === true;
  }

  #isObject(node: number): boolean {
    const { fields: { [node]: field }, after, root } = this.tree;
    return after[node] > node + 1 || field === root || (field.type.isObject === true && this.#spanOf(node) > 0);
  }

  /** One more than the length of its text, or 0 for `null`. */
  #spanOf(node: number): number {
    const { spans } = this.tree.fields[node], at = 2 * this.tree.cellOf[node];
    return spans[at + 1] - spans[at];
  }

  #accessOf(field: Field): Access {
    let access = this.#access.get(field);
    if (!access) {
      const column = this.tree.cells.column(Int32Array.from(field.spans), field.type.column);
      const textKey = field.keys.has(TEXT_KEY) ? OTHER_TEXT_KEY : TEXT_KEY;
      this.#access.set(field, access = { column, label: needleOf(`${JSON.stringify(field.type.key)}:`), textKey });
    }
    return access;
  }
}
