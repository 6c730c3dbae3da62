import type { Value } from "../../data/value.ts";
import type { KernelArena } from "../../kernels/memory.ts";
import { buildVector } from "./build.ts";
import { columnOf } from "./columns.ts";
import { chunkIn, decodeChunk } from "./frame_pages.ts";
import { type Frame, readFrame, readOriginals, type StoredColumn } from "./frames.ts";
import { originalAt, withScale } from "./originals.ts";
import type { Chunk } from "./page_writer.ts";
import { rowsOfRare } from "./sparse.ts";
import { type Field, isNumber, isSameType, type Leaf } from "./types.ts";
import type { Coded } from "./vector.ts";

/** Gives the columns of a frame in the types that the file has for them. */
export class FrameReader {
  readonly #columns: Map<string, StoredColumn>;
  #originals?: Map<string, StoredColumn>;

  /** The frame is read into `arena`. */
  constructor(readonly spool: Deno.FsFile, readonly frame: Frame, readonly arena: KernelArena) {
    this.#columns = readFrame(spool, frame, arena);
  }

  /** The column's finished pages, if it has them and is of the field's type. */
  chunk({ name, type }: Field): Chunk | undefined {
    const stored = this.#columns.get(name);
    return stored?.column.isPaged && isSameType(stored.column.type, type) ? chunkIn(stored.vector) : undefined;
  }

  coded({ name, type }: Field, arena: KernelArena): Coded {
    const stored = this.#columns.get(name);
    if (!stored) return { entries: buildVector(type, [null], arena), codes: arena.int32(this.frame.rowCount).fill(0) };
    if (isSameType(stored.column.type, type)) return this.#decode(stored, arena);
    return { entries: buildVector(type, this.values(name, !isNumber(type), arena), arena) };
  }

  /** The column's values, `asWritten` with what their type lost of them. */
  values(name: string, asWritten: boolean, arena: KernelArena): Value[] {
    const stored = this.#columns.get(name), rows = { length: this.frame.rowCount };
    if (!stored) return Array.from(rows, () => null);
    const originals = asWritten && stored.column.hasOriginals &&
      (this.#originals ??= readOriginals(this.spool, this.frame, this.arena)).get(name)!.vector;
    const { entries, codes } = this.#decode(stored, arena), column = columnOf(stored.column.type, entries);
    return Array.from(rows, (_, row) => {
      const entry = codes ? codes[row] : row;
      if (!originals) return column.value(entry);
      const place = stored.places ? entry : row;
      return stored.column.hasScales
        ? withScale(column.value(entry), originals.values[place])
        : originalAt(originals, place);
    });
  }

  #decode({ column, vector, places }: StoredColumn, arena: KernelArena): Coded {
    if (column.isPaged) return decodeChunk(column.type as Leaf, chunkIn(vector), arena);
    return { entries: vector, codes: places && rowsOfRare(places, this.frame.rowCount, arena) };
  }
}
