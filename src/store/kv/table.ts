import type { Row, Rows, RowWrites } from "../backend.ts";
import { joinBytes } from "../frames.ts";
import type { Cell, CellStore, Mutation } from "./cell_store.ts";
import { MAX_JOURNALED_BYTES, writeAtomically } from "./journal.ts";

// A row is the cell ["r", id], whose tag counts the further parts ["p", id, n] that a large row needs. That count is
// also kept at ["l", id], so a write can find the parts it must delete without reading every row that it replaces.
const ROW = "r", PART = "p", LARGE = "l";
const PART_BYTES = MAX_JOURNALED_BYTES;
const INDEX_PAGE = 500, SHORT_INDEX = 100;
const MAX_CACHED_ROWS = 10_000, MAX_CACHED_BYTES = 1024;

export function rowKey(id: string): string[] {
  return [ROW, id];
}

/** Rows of any size and number on Deno KV. Use it only under the folder lock. */
export class KvTable implements Rows {
  readonly #cells: CellStore;
  /** A cache of small rows, with `undefined` where there is none. */
  readonly #rows = new Map<string, Uint8Array | undefined>();
  /** The whole index of large rows, or `null` if that has proved too long to keep. */
  #large?: Map<string, number> | null;

  constructor(cells: CellStore) {
    this.#cells = cells;
  }

  /** Call it whenever someone else may have written, or a write has failed. */
  clearCache(): void {
    this.#rows.clear();
    this.#large = undefined;
  }

  async get(ids: readonly string[]): Promise<(Uint8Array | undefined)[]> {
    const rows = ids.map((id) => this.#rows.get(id)), unknown = [...ids.keys()].filter((i) => !this.#rows.has(ids[i]));
    const cells = await this.#cells.get(unknown.map((i) => rowKey(ids[i])));
    for (const [n, i] of unknown.entries()) {
      const cell = cells[n];
      this.#cache(ids[i], rows[i] = cell?.tag ? await this.#assemble(ids[i], cell) : cell?.bytes);
    }
    return rows;
  }

  async *scan(from: string, to: string, reverse = false): AsyncGenerator<Row> {
    for await (const page of this.#cells.pages(rowKey(from), rowKey(to), reverse)) {
      for (const [key, cell] of page) {
        const id = key[1] as string;
        yield [id, cell.tag ? await this.#assemble(id, cell) : cell.bytes];
      }
    }
  }

  /** It gives false if it leaves the journal for `recoverJournal`. */
  async write(writes: RowWrites): Promise<boolean> {
    if (writes.size === 0) return true;
    const storedParts = await this.#shortIndex() ?? await this.#storedParts([...writes.keys()].sort());
    const mutations: Mutation[] = [];
    for (const [id, row] of writes) {
      const parts = row ? Math.floor(Math.max(row.length - 1, 0) / PART_BYTES) : 0;
      const oldParts = storedParts.get(id) ?? 0;
      const cellAt = (n: number, tag: number): Cell | null =>
        row && n <= parts ? { tag, bytes: row.subarray(n * PART_BYTES, (n + 1) * PART_BYTES) } : null;
      mutations.push([rowKey(id), cellAt(0, parts)]);
      for (let n = 1; n <= Math.max(parts, oldParts); n++) mutations.push([[PART, id, n], cellAt(n, 0)]);
      if (parts !== oldParts) mutations.push([[LARGE, id], parts ? { tag: parts, bytes: new Uint8Array() } : null]);
      if (parts > 0) this.#large?.set(id, parts);
      else this.#large?.delete(id);
      if (this.#rows.delete(id)) this.#cache(id, row ?? undefined);
    }
    return await writeAtomically(this.#cells, mutations);
  }

  #cache(id: string, row: Uint8Array | undefined): void {
    if (this.#rows.size >= MAX_CACHED_ROWS) this.#rows.clear();
    if ((row?.length ?? 0) <= MAX_CACHED_BYTES) this.#rows.set(id, row);
  }

  async #shortIndex(): Promise<Map<string, number> | null> {
    if (this.#large !== undefined) return this.#large;
    const page = await this.#cells.page({ prefix: [LARGE] }, SHORT_INDEX);
    return this.#large = page.length < SHORT_INDEX
      ? new Map(page.map(([key, { tag }]) => [key[1] as string, tag]))
      : null;
  }

  /** Each page of the index covers all ids up to its last, so few large rows mean one read however many ids there are. */
  async #storedParts(sortedIds: string[]): Promise<Map<string, number>> {
    const found = new Map<string, number>();
    for (let next = 0; next < sortedIds.length;) {
      const limit = Math.min(sortedIds.length - next, INDEX_PAGE);
      const page = await this.#cells.page({ prefix: [LARGE], start: [LARGE, sortedIds[next]] }, limit);
      for (const [key, cell] of page) found.set(key[1] as string, cell.tag);
      if (page.length < limit) break;
      const lastId = page[limit - 1][0][1];
      while (next < sortedIds.length && sortedIds[next] <= lastId) next++;
    }
    return found;
  }

  async #assemble(id: string, first: Cell): Promise<Uint8Array> {
    const parts = [first.bytes];
    for await (const page of this.#cells.pages([PART, id, 1], [PART, id, first.tag + 1])) {
      for (const [, { bytes }] of page) parts.push(bytes);
    }
    if (parts.length <= first.tag) throw this.#cells.damaged("lacks part of a large value");
    return joinBytes(parts);
  }
}
