import type { Arena } from "../../bytes/arena.ts";
import type { Batch } from "../../data/batch.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { sleep, systemClock } from "../../util/clock.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Lifecycle } from "../../contracts/step.ts";
import { SoharaError } from "../../util/errors.ts";
import { type Packed, renumberKinds, type RowKind } from "../../formats/packed/pack.ts";
import { unpack } from "../../formats/packed/unpack.ts";
import { mergeRuns, type Run } from "./run_merge.ts";
import { SpillFile } from "./spill_file.ts";

export interface StoreLimits {
  /** Up to this many bytes, no file is made. */
  memory: number;
  /** Shorter runs are merged before they are written, which keeps the list of runs short. */
  leastRun: number;
  /** The most runs to merge at once. */
  fanIn: number;
}

const LIMITS: StoreLimits = { memory: 8 * 2 ** 20, leastRun: 2 ** 19, fanIn: 1024 };

/** What a run takes in memory besides its rows. */
const RUN_OVERHEAD = 512;

/**
 * Holds any number of packed rows, on disk once they are many. They come back in the order of their keys, and
 * otherwise in the order added.
 */
export class RowStore {
  /** The size of all rows. */
  byteSize = 0;
  #kinds: RowKind[] = [];
  readonly #kindNumbers = new Map<string, number>();
  #file?: SpillFile;
  /** Where each run in the file ends. All of them came before those in memory. */
  #ends: number[] = [];
  #inMemory: Uint8Array[] = [];
  #memoryUsed = 0;
  /** How many kinds and runs the state knows of, and in how many entries. */
  #saved = { kinds: 0, runs: 0, entries: 0 };

  constructor(readonly context: StepContext, readonly name: string, readonly limits: StoreLimits = LIMITS) {}

  restore(): void {
    const saved = this.#saved;
    for (let entry; (entry = this.context.state.get(`${this.name}/${saved.entries}`)); saved.entries++) {
      const { kinds, ends }: { kinds: RowKind[]; ends: number[] } = JSON.parse(entry as string);
      for (const kind of kinds) saved.kinds = this.#numberOf(kind) + 1;
      for (const end of ends) saved.runs = this.#ends.push(this.byteSize = end);
    }
    if (this.byteSize === 0) return;
    if (!this.context.folder) throw new SoharaError("the records that it held are gone, as the run had no data folder");
    this.#file = SpillFile.durable(this.context.folder, this.name, this.byteSize);
  }

  /** Each commit adds an entry with the kinds and runs that are new. */
  save(): void {
    if (this.#inMemory.length > 0) this.#spill();
    const saved = this.#saved, kinds = this.#kinds.slice(saved.kinds), ends = this.#ends.slice(saved.runs);
    if (kinds.length + ends.length === 0) return;
    this.#file?.sync();
    this.context.state.set(`${this.name}/${saved.entries}`, JSON.stringify({ kinds, ends }));
    this.#saved = { kinds: this.#kinds.length, runs: this.#ends.length, entries: saved.entries + 1 };
  }

  /** The rows are already in the order of their keys. Their bytes are changed, but not kept. */
  add({ kinds, bytes }: Packed): void {
    if (bytes.length === 0 && !kinds[0]?.hasFixedColumns) return;
    renumberKinds(bytes, kinds.map((kind) => this.#numberOf(kind)));
    if (bytes.length === 0) return;
    this.byteSize += bytes.length;
    this.#memoryUsed += bytes.length + RUN_OVERHEAD;
    const isFull = this.#memoryUsed > (this.#file ? this.limits.leastRun : this.limits.memory);
    this.#inMemory.push(isFull ? bytes : bytes.slice());
    if (isFull) this.#spill();
  }

  /** All rows in batches, or an empty one for their columns. */
  async *batches(): AsyncGenerator<Batch> {
    for await (const part of this.parts()) yield unpack(part);
  }

  /** All rows in parts of about `partBytes`, or an empty one for their kinds. */
  async *parts(partBytes?: number, arena?: () => Arena): AsyncGenerator<Packed> {
    const kinds = this.#kinds;
    if (this.byteSize === 0 && kinds.length > 0) yield { kinds, bytes: new ByteWriter(0, arena?.()).written() };
    let runs = [...this.#file?.runs(this.#ends) ?? [], ...this.#inMemory.map(runOf)];
    const passes: SpillFile[] = [];
    try {
      while (runs.length > this.limits.fanIn) {
        passes.push(SpillFile.temporary());
        runs = await this.#mergeFirst(runs, passes.at(-1)!);
      }
      for (const bytes of mergeRuns(runs, partBytes, arena)) yield { kinds, bytes };
    } finally {
      for (const file of passes) file.close();
    }
  }

  /** A durable file stays as it is, since the last commit still refers to it. So a run adds no rows afterwards. */
  clear(): void {
    this.close();
    for (let entry = 0; entry < this.#saved.entries; entry++) this.context.state.delete(`${this.name}/${entry}`);
    this.#saved = { kinds: 0, runs: 0, entries: 0 };
    this.#kinds = [];
    this.#kindNumbers.clear();
    this.#ends = [];
    this.#inMemory = [];
    this.byteSize = this.#memoryUsed = 0;
  }

  close(): void {
    this.#file?.close();
    this.#file = undefined;
  }

  #numberOf(kind: RowKind): number {
    const key = JSON.stringify(kind);
    if (!this.#kindNumbers.has(key)) this.#kindNumbers.set(key, this.#kinds.push(kind) - 1);
    return this.#kindNumbers.get(key)!;
  }

  #spill(): void {
    const { folder } = this.context;
    const file = this.#file ??= folder ? SpillFile.durable(folder, this.name, 0) : SpillFile.temporary();
    const held = this.#inMemory;
    const areLong = held.length === 1 || this.#memoryUsed / held.length >= this.limits.leastRun;
    for (const run of areLong ? held.map((bytes) => [bytes]) : [mergeRuns(held.map(runOf))]) {
      for (const bytes of run) file.append(bytes);
      this.#ends.push(file.length);
    }
    this.#inMemory = [];
    this.#memoryUsed = 0;
  }

  /** Merges groups of runs into `file`, from the first on, until all fit into one merge or all have been merged once. */
  async #mergeFirst(runs: Run[], file: SpillFile): Promise<Run[]> {
    const { fanIn } = this.limits, ends: number[] = [];
    let taken = 0;
    while (taken < runs.length && ends.length + runs.length - taken > fanIn) {
      const count = Math.min(fanIn, ends.length + runs.length - taken - fanIn + 1);
      for (const bytes of mergeRuns(runs.slice(taken, taken += count), 16 * this.limits.leastRun)) {
        file.append(bytes);
        // Nothing is emitted meanwhile, so an interrupt would otherwise not be noticed.
        await sleep(systemClock, 0, this.context.signal);
      }
      ends.push(file.length);
    }
    return [...file.runs(ends), ...runs.slice(taken)];
  }
}

/**
 * Makes a step that works within events and stores none of the rows that it holds. After a crash a server replays the
 * whole event instead.
 */
export function withinEvents<S extends Lifecycle>(context: StepContext, create: (context: StepContext) => S): S {
  return Object.assign(create({ ...context, folder: undefined }), { save: undefined });
}

function runOf(bytes: Uint8Array): Run {
  return { length: bytes.length, read: (offset, target) => target.set(bytes.subarray(offset, offset + target.length)) };
}
