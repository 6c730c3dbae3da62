import type { Piece, Source, SourceRun } from "../../../contracts/source.ts";
import { Batch } from "../../../data/batch.ts";
import { countedLineage } from "../../../data/lineage.ts";
import { rest } from "../../../util/clock.ts";
import { displayPath } from "../../../util/paths.ts";
import type { SourceInput } from "../open_inputs.ts";
import { isCompressed } from "./log_file.ts";
import { progressOf } from "./progress.ts";
import { type Changes, survey } from "./rotation.ts";
import { Tailer, type TailerSettings } from "./tailer.ts";

/** Polling works on every file system. With many files it waits longer, and so takes a tenth of the time at most. */
const POLL_INTERVAL = 100, REST_PER_SURVEY = 10;
/** A writer may finish its line in a file that has been rotated. After this long without a change, it won't. */
const ROTATION_GRACE = 3000;
/** An open file can be read to its end after it is deleted, but a process can have only so many. */
const MOST_OPEN_FILES = 100;
/** The name, in the step's state, of the next tailer's id. Each other entry is the `Progress` of the tailer with that id. */
const NEXT_ID = "next";

/** Reads the files that some patterns match, and then what they gain, through rotation and truncation. */
export class FollowedFiles implements Source {
  readonly isEndless = true;
  /** The oldest first. */
  #tailers: Tailer[] = [];
  #nextId = 0;

  constructor(readonly patterns: string[], readonly settings: TailerSettings) {}

  async *read(): AsyncGenerator<Piece> {
    const { patterns, settings: { context } } = this, { clock } = context.host;
    this.#restore();
    try {
      for (let isFirst = true;; isFirst = false) {
        const started = clock.now(), changes = await survey(patterns, this.#tailers), took = clock.now() - started;
        yield* this.#apply(changes);
        if (isFirst || changes.found.length + changes.moved.length > 0) await this.#findFolderColumns();
        if (isFirst && this.#tailers.length === 0) {
          context.log("info", `waiting for a file at ${patterns.map(displayPath).join(" or ")}`);
        }
        yield* this.#readAll();
        if (!await rest(clock, Math.max(POLL_INTERVAL, REST_PER_SURVEY * took), context.signal)) return;
      }
    } finally {
      this.close();
    }
  }

  close(): void {
    for (const tailer of this.#tailers) tailer.close();
  }

  #restore(): void {
    const { settings } = this, { values } = settings.context.state;
    this.#nextId = Number(values.get(NEXT_ID) ?? 0);
    this.#tailers = [...values].filter(([id]) => id !== NEXT_ID)
      .map(([id, json]) => new Tailer(Number(id), JSON.parse(json as string), settings)).sort((a, b) => a.id - b.id);
  }

  /** All that one survey found is stored together, and before any record of a new file, whose id must not change. */
  *#apply({ moved, lost, found }: Changes): Generator<Piece> {
    if (moved.length + lost.length + found.length === 0) return;
    const { settings } = this, { state, step, host } = settings.context;
    for (const tailer of lost) {
      const rest = tailer.rest();
      if (rest && rest.batch.size + rest.rejects!.length > 0) yield rest;
      else this.#reportLoss(tailer);
      tailer.close();
    }
    const latest = new Map(this.#tailers.map(({ progress }) => [progress.name, progress]));
    const added = found.map((file) => new Tailer(this.#nextId++, progressOf(file, latest.get(file.name)), settings));
    this.#tailers = [...new Set(this.#tailers).difference(new Set(lost)), ...added];
    const changed = [...moved, ...added].map((tailer) => [tailer, { ...tailer.progress }] as const),
      nextId = this.#nextId;
    yield {
      batch: Batch.of([], countedLineage(step.id, 0, host.clock.now())),
      onEntry() {
        for (const { id } of lost) state.delete(String(id));
        for (const [tailer, progress] of changed) tailer.store(progress);
        state.set(NEXT_ID, nextId);
      },
    };
  }

  async #findFolderColumns(): Promise<void> {
    const { options, context } = this.settings, paths = this.#tailers.map(({ progress }) => progress.name);
    if (options.folder_columns === false || !paths.some((path) => path.includes("="))) return;
    const { folderColumnsOf } = await import("../folder_columns.ts");
    // No file is skipped by its folders, so none is opened.
    const inputs = paths.map((path) => ({ path }) as SourceInput), run = { needsValues: (_) => true } as SourceRun;
    const folders = await folderColumnsOf(inputs, options, context, run);
    this.#tailers.forEach((tailer, index) => tailer.cells = folders?.cells[index] ?? []);
  }

  #reportLoss({ isRotated, hasRest, progress: { name } }: Tailer): void {
    if (isRotated) return;
    const message = `${displayPath(name)} was truncated, replaced or removed, and no copy of it lies beside it`;
    this.settings.context.log(
      hasRest ? "warn" : "info",
      hasRest ? `${message}; its unfinished last line is dropped` : message,
    );
  }

  async *#readAll(): AsyncGenerator<Piece> {
    const now = this.settings.context.host.clock.now();
    /** The names whose next file waits for the last line of a rotated one, so that lines keep their order. */
    const held = new Set<string>();
    let open = 0;
    for (const tailer of this.#tailers) {
      const { name, file } = tailer.progress;
      const isFinal = isCompressed(file.path) || (tailer.isRotated && now >= tailer.changedAt + ROTATION_GRACE);
      if (!held.has(name)) yield* tailer.read(isFinal);
      // It was rotated since the survey, and the next one will find it.
      if (tailer.isBehind() && tailer.progress.problem === undefined && !tailer.progress.isDone) held.add(name);
      if (tailer.isRotated && tailer.hasRest && now < tailer.movedAt + ROTATION_GRACE) held.add(name);
      if ((isFinal && !held.has(name)) || (!tailer.isAway && ++open > MOST_OPEN_FILES)) tailer.close();
    }
  }
}
