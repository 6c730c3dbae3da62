import { viewOf } from "../../bytes/bytes.ts";
import { damaged, explain, FILES } from "./folder.ts";

/** One Deno KV value: some bytes, and a number whose meaning depends on the key. */
export interface Cell {
  tag: number;
  bytes: Uint8Array;
}

export type CellKey = (string | number)[];

/** A cell to set, or with `null` to delete. */
export type Mutation = [key: CellKey, cell: Cell | null];

// A stored cell is a checksum of the rest, the tag, and the bytes. SQLite notices broken structure but not broken content.
const TAG_AT = 4, BYTES_AT = 8;

// Deno KV's limits.
export const MAX_CELL_BYTES = 65_536 - BYTES_AT;
const MAX_GET_MANY = 10;
const MAX_MUTATIONS = 1000, MAX_KEY_BYTES = 81_920, MAX_BYTES = 819_200;

const FIRST_PAGE = 16, LARGEST_PAGE = 512;

/** Counts mutations against the limits of one atomic write. */
export class WriteBudget {
  #mutations = 0;
  #keyBytes = 0;
  #bytes = 0;

  /** Adds them, and says whether all so far still fit. */
  add(mutations: readonly Mutation[]): boolean {
    for (const [key, cell] of mutations) {
      const keyBytes = keySize(key);
      this.#mutations++;
      this.#keyBytes += keyBytes;
      // Deno KV counts the key of a set twice.
      this.#bytes += 2 * keyBytes + (cell ? BYTES_AT + cell.bytes.length : 0);
    }
    return this.#mutations <= MAX_MUTATIONS && this.#keyBytes <= MAX_KEY_BYTES && this.#bytes <= MAX_BYTES;
  }
}

/** Deno KV with checksums, and with its failures turned into the store's errors. */
export class CellStore {
  readonly #kv: Deno.Kv;
  readonly #folder: string;

  constructor(kv: Deno.Kv, folder: string) {
    this.#kv = kv;
    this.#folder = folder;
  }

  async get(keys: CellKey[]): Promise<(Cell | undefined)[]> {
    const reads = [];
    for (let i = 0; i < keys.length; i += MAX_GET_MANY) reads.push(this.#kv.getMany(keys.slice(i, i + MAX_GET_MANY)));
    const entries = (await this.#explained(Promise.all(reads))).flat();
    return entries.map(({ value, versionstamp }) => versionstamp === null ? undefined : this.#decode(value));
  }

  async page(selector: Deno.KvListSelector, limit: number, reverse = false): Promise<[CellKey, Cell][]> {
    const list = this.#kv.list(selector, { limit, batchSize: limit, reverse });
    return (await this.#explained(Array.fromAsync(list))).map((
      { key, value },
    ) => [key as CellKey, this.#decode(value)]);
  }

  /** Pages start small, since most readers want a few cells and each may be large. */
  async *pages(start: CellKey, end: CellKey, reverse = false): AsyncGenerator<[CellKey, Cell][]> {
    for (let limit = FIRST_PAGE;; limit = Math.min(2 * limit, LARGEST_PAGE)) {
      const page = await this.page({ start, end }, limit, reverse);
      yield page;
      if (page.length < limit) return;
      const [last] = page[page.length - 1];
      if (reverse) end = last;
      else start = [...last, ""];
    }
  }

  /** They must fit one `WriteBudget`. */
  async write(mutations: readonly Mutation[]): Promise<void> {
    const atomic = this.#kv.atomic(), encode = cellEncoder(mutations);
    for (const [key, cell] of mutations) {
      if (cell) atomic.set(key, encode(cell));
      else atomic.delete(key);
    }
    await this.#explained(atomic.commit());
  }

  close(): void {
    this.#kv.close();
  }

  damaged(cause: string): Error {
    return damaged(this.#folder, `${FILES.database} ${cause}`);
  }

  #explained<T>(call: Promise<T>): Promise<T> {
    return call.catch((error) => Promise.reject(explain(this.#folder, error)));
  }

  #decode(value: unknown): Cell {
    if (value instanceof Uint8Array && value.length >= BYTES_AT) {
      const view = viewOf(value);
      if (view.getInt32(0, true) === checksum(view, 0, value.length)) {
        return { tag: view.getUint32(TAG_AT, true), bytes: value.subarray(BYTES_AT) };
      }
    }
    throw this.damaged("holds a value that fails its checksum");
  }
}

/** Gives the stored form of each cell, in order. They use one buffer, since allocating costs more than copying. */
function cellEncoder(mutations: readonly Mutation[]): (cell: Cell) => Uint8Array {
  const all = new Uint8Array(
    mutations.reduce((size, [, cell]) => cell ? size + BYTES_AT + cell.bytes.length : size, 0),
  );
  const view = viewOf(all);
  let end = 0;
  return ({ tag, bytes }) => {
    const start = end;
    end += BYTES_AT + bytes.length;
    view.setUint32(start + TAG_AT, tag, true);
    all.set(bytes, start + BYTES_AT);
    view.setInt32(start, checksum(view, start, end), true);
    return all.subarray(start, end);
  };
}

/** Loading `node:zlib` for its CRC would cost a short run more than the whole store does. */
function checksum(view: DataView, start: number, end: number): number {
  let sum = end - start;
  let at = start + TAG_AT;
  for (; at + 4 <= end; at += 4) sum = mix(sum ^ view.getInt32(at, true));
  for (; at < end; at++) sum = mix(sum ^ view.getUint8(at));
  return sum;
}

function mix(word: number): number {
  const product = Math.imul(word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** No less than Deno KV counts. */
function keySize(key: CellKey): number {
  let size = 0;
  for (const part of key) {
    if (typeof part === "number") size += 9;
    else size += 2 + (/[\x80-\uffff]/.test(part) ? 3 : 1) * part.length;
  }
  return size;
}
