import type { ByteWriter } from "../../bytes/bytes.ts";
import { FEW_SHAPES } from "../../data/batch.ts";
import { Column, type Needle, needleOf } from "../../data/column.ts";
import type { Fields, Value } from "../../data/value.ts";
import type { Scan } from "../format.ts";
import type { Field } from "./field.ts";
import { type FieldTree, NONE } from "./tree.ts";

const COMMA = 0x2c, OPEN_ARRAY = 0x5b, CLOSE_ARRAY = 0x5d, OPEN_OBJECT = 0x7b, CLOSE_OBJECT = 0x7d;

/** The key of an object's own text, and the one for an object that has a field of that name. */
const TEXT_KEY = "text", OTHER_TEXT_KEY = "#text";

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
      const field = fields.get(name)!, { type } = field;
      return type.isList || type.isObject || field.repeats || field.nests
        ? new NodeColumn(values, nodesOf(tree, field))
        : cells.column(tree.spansOf(field, "row"), type.column);
    },
  };
}

/** By row, the first node of one of the record's own fields. */
function nodesOf(tree: FieldTree, field: Field): Int32Array {
  const nodes = tree.cells.arena.int32(tree.records.length).fill(NONE);
  for (let node = field.lastNode; node !== NONE; node = tree.before(node)) nodes[tree.rowOf(node)] = node;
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
  /** By the number of its field. */
  readonly #access: Access[] = [];

  constructor(readonly tree: FieldTree) {}

  /** A node and its repeats. */
  all(first: number): Value {
    if (!this.#isList(first)) return this.#one(first);
    const items = [];
    for (let node = first; node !== NONE; node = this.tree.next(node)) items.push(this.#one(node));
    return items;
  }

  writeAll(first: number, out: ByteWriter, stored: boolean): void {
    if (!this.#isList(first)) return this.#writeOne(first, out, stored);
    for (let node = first; node !== NONE; node = this.tree.next(node)) {
      out.byte(node === first ? OPEN_ARRAY : COMMA);
      this.#writeOne(node, out, stored);
    }
    out.byte(CLOSE_ARRAY);
  }

  #one(node: number): Value {
    const { tree } = this,
      end = tree.after(node),
      first = tree.inside(node),
      { column, textKey } = this.#accessOf(tree.fieldOf(node));
    if (!this.#isObject(node)) return column.value(tree.cellOf(node));
    const object: Fields = new Map();
    for (let member = first; member < end; member = tree.after(member)) {
      if (!tree.isRepeat(member)) object.set(tree.fieldOf(member).type.key, this.all(member));
    }
    return tree.lengthOf(node) > 0 ? object.set(textKey, column.value(tree.cellOf(node))) : object;
  }

  #writeOne(node: number, out: ByteWriter, stored: boolean): void {
    const { tree } = this,
      end = tree.after(node),
      first = tree.inside(node),
      { column, textKey } = this.#accessOf(tree.fieldOf(node));
    if (!this.#isObject(node)) return column.writeJson(tree.cellOf(node), out, stored);
    out.byte(OPEN_OBJECT);
    for (let member = first; member < end; member = tree.after(member)) {
      if (tree.isRepeat(member)) continue;
      if (member > first) out.byte(COMMA);
      const { label } = this.#accessOf(tree.fieldOf(member));
      out.copyText(label.view, 0, label.length);
      this.writeAll(member, out, stored);
    }
    if (tree.lengthOf(node) > 0) {
      out.text(`${end > first ? "," : ""}"${textKey}":`);
      column.writeJson(tree.cellOf(node), out, stored);
    }
    out.byte(CLOSE_OBJECT);
  }

  #isList(node: number): boolean {
    return this.tree.next(node) !== NONE || this.tree.fieldOf(node).type.isList === true;
  }

  #isObject(node: number): boolean {
    const { tree } = this, field = tree.fieldOf(node);
    return tree.after(node) > tree.inside(node) || field === tree.root ||
      (field.type.isObject === true && tree.lengthOf(node) >= 0);
  }

  #accessOf(field: Field): Access {
    return this.#access[field.number] ??= {
      column: this.tree.cells.column(this.tree.spansOf(field, "cell"), field.type.column),
      label: needleOf(`${JSON.stringify(field.type.key)}:`),
      textKey: field.keys.has(TEXT_KEY) ? OTHER_TEXT_KEY : TEXT_KEY,
    };
  }
}
