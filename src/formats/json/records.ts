// Gives the indexed records of a chunk as columns.
import type { Arena } from "../../bytes/arena.ts";
import { Column, NULL_COLUMN, type Objects } from "../../data/column.ts";
import { Shape } from "../../data/shape.ts";
import type { Chunk, Scan } from "../format.ts";
import { JsonCells } from "./cells.ts";
import type { RecordIndex } from "./indexer.ts";
import { objectShapesAt } from "./object_shapes.ts";
import { findItems, findPart, type Place } from "./tape.ts";

/**
 * A column's own entries take room for every row. Where names hardly repeat, as when they are ids, that would grow with the
 * square of the rows, so all columns together get only this many times the room of the tape's spans.
 */
const ROOM_FOR_COLUMNS = 8;

export function scanOf(index: RecordIndex, { view }: Chunk, arena: Arena): Pick<Scan, "backing" | "startOf" | "endOf"> {
  const records = new Records(index, view, arena), { tape: { spans }, layouts, rows, layoutOf } = index;
  return {
    backing: {
      rowCount: rows.length,
      shapes: records.shapes,
      shapeOf: layouts.size === 1 ? undefined : layoutOf,
      hasFixedColumns: false,
      column: (name) => records.member(name),
      whole: new RecordCells(records, { entries: rows, offset: 0 }, 0),
      isEdited: layouts.isOdd,
    },
    startOf: (row) => spans[2 * rows[row]],
    endOf: (row) => Math.max(spans[2 * rows[row] + 1], ~spans[2 * rows[row] + 1]),
  };
}

class Records {
  readonly shapes: Shape[];
  readonly #members = new Map<string, Column>();
  #room: number;

  constructor(readonly index: RecordIndex, readonly view: DataView, readonly arena: Arena) {
    this.shapes = index.layouts.shapes();
    this.#room = ROOM_FOR_COLUMNS * index.tape.spans.length;
  }

  member(name: string): Column {
    return this.#members.getOrInsertComputed(name, () => {
      const { layouts, rows, layoutOf } = this.index, id = layouts.names.idOf(1, name);
      if (layouts.size === 1) {
        const offset = layouts.offsetOf(0, id);
        return offset > 0 ? new TapeCells(this, { entries: rows, offset }, 1) : NULL_COLUMN;
      }
      if ((this.#room -= rows.length) < 0) return new SparseCells(this, id);
      const entries = pick(rows, layoutOf, layouts.offsetsOf(id), this.arena.int32(rows.length));
      return new TapeCells(this, { entries, offset: 0 }, 1);
    });
  }
}

/** Sets the entry of each row's member. Whether a row has it is no branch, as that would be mispredicted. */
function pick(rows: Int32Array, layoutOf: Int32Array, offsets: Int32Array, entries: Int32Array): Int32Array {
  for (let row = 0; row < rows.length; row++) {
    const offset = offsets[layoutOf[row]];
    entries[row] = rows[row] + offset & -offset >> 31;
  }
  return entries;
}

/** Values on the tape, whose members and items are on it too. */
class TapeCells extends JsonCells {
  #parts?: Map<string | number, Column>;

  constructor(readonly records: Records, place: Place, readonly depth: number) {
    super(records.index.tape, records.view, place);
  }

  override child(name: string): Column {
    return this.#part(name);
  }

  override item(position: number): Column {
    return this.#part(position);
  }

  override objectShapes(rows: Int32Array, rowCount: number): Objects | undefined {
    if (this.depth === 0) return super.objectShapes(rows, rowCount);
    const { tape, layouts } = this.records.index;
    const found = objectShapesAt(tape, layouts.names, this.place, this.depth);
    return found && { ...found, column: this };
  }

  override items(): ReturnType<Column["items"]> {
    const { records } = this, found = findItems(records.index.tape, this.place, records.arena);
    return found && { column: new TapeCells(records, found.place, this.depth + 1), bounds: found.bounds };
  }

  #part(key: string | number): Column {
    return (this.#parts ??= new Map<string | number, Column>()).getOrInsertComputed(key, () => {
      const { records, depth } = this, { tape, layouts } = records.index;
      const place = findPart(tape, layouts.names, this.place, depth, key, records.arena);
      return place ? new TapeCells(records, place, depth + 1) : NULL_COLUMN;
    });
  }
}

/** Whole records. The members of those that are objects are found by their layouts. */
class RecordCells extends TapeCells {
  override child(name: string): Column {
    return this.records.member(name);
  }

  override item(position: number): Column {
    const areBare = this.records.shapes.every((shape) => shape === Shape.BARE);
    return areBare ? super.item(position) : Column.prototype.item.call(this, position);
  }
}

/** A member that is looked up when its row is asked for. */
class SparseCells extends JsonCells {
  constructor(readonly records: Records, readonly id: number) {
    super(records.index.tape, records.view, { entries: records.index.rows, offset: 0 });
  }

  protected override entryOf(row: number): number {
    const { layouts, rows, layoutOf } = this.records.index, offset = layouts.offsetOf(layoutOf[row], this.id);
    return offset && rows[row] + offset;
  }

  protected override suitsKernels(): boolean {
    return false;
  }
}
