import { heap } from "../../../bytes/arena.ts";
import type { StepContext } from "../../../contracts/context.ts";
import type { BlockSource, Piece } from "../../../contracts/source.ts";
import type { Contents } from "../../../contracts/trigger.ts";
import { Batch } from "../../../data/batch.ts";
import { placeOf } from "../../../data/lineage.ts";
import type { Fields, Value } from "../../../data/value.ts";
import { versionOf } from "../../../storage/entries.ts";
import { storageOf } from "../../../storage/mod.ts";
import { messageOf, RecordError } from "../../../util/errors.ts";
import { displayPath, schemeOf } from "../../../util/paths.ts";
import { Yielder } from "../../../util/yielder.ts";
import fileSource from "../source.ts";
import { type Firing, firingIn, keyOf, prefixOf } from "./firings.ts";
import type { FileTriggerOptions } from "./trigger.ts";

/** The source's position, and how many pieces after it are done, as not every piece has one. It is stored as JSON text. */
interface Position {
  from?: Value;
  pieces: number;
}

/** A store that fails and then answers again looks like a damaged file, unless the file is tried once more. */
const REMOTE_TRIES = 3;

export function contentsOf(options: FileTriggerOptions, metadata: Fields, context: StepContext): Contents {
  const firing = firingIn(metadata), key = keyOf(prefixOf(context.plan.name, context.step.id), firing);
  return { key, read: (position, signal) => new FileContents(options, firing, context, signal).read(position) };
}

/** Reads one file as the `file` source would. */
class FileContents {
  readonly #name: string;
  #position?: Position;

  constructor(
    readonly options: FileTriggerOptions,
    readonly firing: Firing,
    readonly context: StepContext,
    readonly signal: AbortSignal,
  ) {
    this.#name = displayPath(firing.path);
  }

  async *read(stored: string | undefined): AsyncGenerator<Piece> {
    this.#position = stored && JSON.parse(stored);
    for (let tries = 1;; tries++) {
      try {
        return yield* this.#readOn();
      } catch (error) {
        if (this.signal.aborted) return;
        // It throws while the storage is down, and the flow then starts again.
        const isUnchanged = await this.#isUnchanged();
        if (isUnchanged && schemeOf(this.firing.path) && tries < REMOTE_TRIES) continue;
        if (isUnchanged) return yield this.#failure(messageOf(error));
        if (this.#position) return yield this.#failure(`${this.#name} was changed or removed while it was being read`);
        return this.context.log("info", `${this.#name} was changed or removed before it was read`);
      }
    }
  }

  async *#readOn(): AsyncGenerator<Piece> {
    await this.#requireUnchanged();
    const only = this.#position ? undefined : await this.#verify();
    if (only) return yield only;
    let isFirst = true;
    // The notes on the file have been logged.
    for await (const [piece, position] of this.#pieces({ ...this.context, log() {} })) {
      // An object that is open can't change.
      if (isFirst || !schemeOf(this.firing.path)) await this.#requireUnchanged();
      [isFirst, this.#position] = [false, position];
      yield { ...piece, position: JSON.stringify(position) };
    }
  }

  /**
   * Reads the file through, so that none of a damaged one's rows reach the flow, where they would come a second time
   * with the mended file. It gives the records if they are so few that they need not be read again.
   */
  async #verify(): Promise<Piece | undefined> {
    let count = 0, only = this.#empty();
    for await (const [piece] of this.#pieces(this.context)) {
      // The columns of some formats are decoded only when they are asked for.
      if (piece.batch.size > 0) piece.batch.record(piece.batch.rows[0]);
      if (count++ === 0) only = piece;
    }
    await this.#requireUnchanged();
    return count > 1 ? undefined : only;
  }

  /** Those that have rows, from the position on. It throws where the rest of the file can't be read. */
  async *#pieces(context: StepContext): AsyncGenerator<[Piece, Position]> {
    const { done: _, failed: __, ...options } = this.options, start = this.#position ?? { pieces: 0 };
    const source = await fileSource.create({ ...options, path: [this.firing.path] }, context) as BlockSource;
    const { signal } = this, yielder = new Yielder(5);
    const run = { position: start.from, attempt: <T>(work: (signal: AbortSignal) => Promise<T>) => work(signal) };
    let position: Position = { from: start.from, pieces: 0 }, skipped = 0;
    try {
      for await (const block of source.blocks({ ...run, needsValues: () => true }, () => heap)) {
        await yielder.yieldIfDue();
        signal.throwIfAborted();
        const piece = source.decode(block, heap), fatal = piece?.rejects?.find(({ isFatal }) => isFatal);
        if (fatal) throw new RecordError(`${placeOf(fatal.provenance)}: ${fatal.error.message}`);
        if (!piece) continue;
        position = piece.position ? { from: piece.position, pieces: 0 } : { ...position, pieces: position.pieces + 1 };
        if (skipped++ >= start.pieces && (piece.batch.size > 0 || piece.rejects?.length)) yield [piece, position];
      }
    } finally {
      yielder.close();
      await source.close?.();
    }
  }

  async #isUnchanged(): Promise<boolean> {
    const { path, version } = this.firing, info = await (await storageOf(path)).stat(path);
    return !!info && versionOf(info) === version;
  }

  async #requireUnchanged(): Promise<void> {
    if (!await this.#isUnchanged()) throw new Error("the file has changed");
  }

  #empty(): Piece {
    const { step: { id: source }, host: { clock } } = this.context;
    return { batch: Batch.of([], () => ({ source, position: 0, timestamp: clock.now(), file: this.#name })) };
  }

  #failure(message: string): Piece {
    const { batch } = this.#empty(), error = new RecordError(message);
    return { batch, rejects: [{ error, raw: "", provenance: batch.lineage(0), beforeRow: 0, isFatal: true }] };
  }
}
