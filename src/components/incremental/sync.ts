// One sync: it takes the bookmark, has a reader ask for the rows from there, and notes those that enter the flow.

import type { GivesChanges } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Piece, SourceRun } from "../../contracts/source.ts";
import type { Lifecycle } from "../../contracts/step.ts";
import type { Batch } from "../../data/batch.ts";
import { show, toJson } from "../../data/json_write.ts";
import type { Provenance } from "../../data/lineage.ts";
import type { Value } from "../../data/value.ts";
import { compile } from "../../expr/compile.ts";
import { RecordError } from "../../util/errors.ts";
import { countWhile } from "../../util/search.ts";
import { Bookmarks, type Draft } from "./bookmarks.ts";
import type { Incremental } from "./options.ts";
import { originOf, type Subject } from "./origin.ts";
import { type Point, pointOf } from "./point.ts";
import { Scan, type ScanRules } from "./scan.ts";

/** What a type of step provides: its rows from a point on. It may give older ones too, and in any order. */
export interface Reader extends Pick<Lifecycle, "open" | "close">, Pick<ScanRules, "isPaged" | "defaultLookback"> {
  readonly subject: Subject;
  /** It holds its own work to the step's `timeout`. */
  readonly hasOwnTimeout?: boolean;
  /** `input` has the one record that the request is made for. `position` is that of a portion, to go on after it. */
  read(input: Batch, since: Point | undefined, attempt: SourceRun["attempt"], position?: Value): AsyncIterable<Portion>;
}

export interface Portion extends Piece {
  endsPage?: boolean;
}

/** Makes a row's provenance from its `name`, which it has again if the sync is replayed and no other row has. */
export type Naming = (own: Provenance, name: [ordinal: number, digest: number]) => Provenance;

/** What the source and the transform share. */
export class Syncs implements Lifecycle, GivesChanges {
  readonly givesChanges = true;
  readonly bookmarks: Bookmarks;
  readonly #rules: Omit<ScanRules, "mayBreakOff">;

  constructor(
    readonly options: Incremental,
    readonly reader: Reader,
    readonly context: StepContext,
    readonly isServed: boolean,
  ) {
    const { field, id, lookback } = options, { isPaged, defaultLookback } = reader, { scope } = context;
    this.bookmarks = new Bookmarks(context, originOf(options, reader.subject, context), isServed);
    this.#rules = { field: compile(field, scope), id: id && compile(id, scope), lookback, isPaged, defaultLookback };
  }

  get hasKeys(): boolean {
    return !!this.options.key;
  }

  async open(): Promise<void> {
    await this.reader.open?.();
  }

  save(): void {
    this.bookmarks.save();
  }

  async close(): Promise<void> {
    await this.reader.close?.();
  }

  /** `outlivesFailure` says that the flow goes on if the sync fails. */
  protected async begin(key: string | undefined, outlivesFailure: boolean): Promise<Sync> {
    const { options: { start = null, backfill }, context: { plan, runId, host, log }, bookmarks } = this;
    const draft = await bookmarks.take(key);
    // A server keeps its run id, so it makes a backfill once, and not at each sync or start.
    const mark = backfill === undefined ? undefined : `${runId} ${toJson(backfill)}`,
      isChanged = draft.backfill !== mark;
    if (!draft.value && !draft.since && draft.seen.size === 0) draft.since = pointOf(backfill ?? start);
    else if (isChanged && backfill !== undefined) setBack(draft, pointOf(backfill)!);
    draft.backfill = mark;
    log("debug", `reading from ${draft.since ? show(draft.since.value) : "the start"}`);
    const rules = { ...this.#rules, mayBreakOff: outlivesFailure || this.isServed || !!plan.checkpoint };
    return new Sync(this, draft, new Scan(draft, rules, host.clock.now()), isChanged);
  }
}

/** It never sets the bookmark forward, which would pass rows that have not been given. */
function setBack(draft: Draft, to: Point): void {
  const known = draft.value ?? draft.since;
  if (known && known.kind !== to.kind) {
    throw new RecordError(`\`backfill\` is ${show(to.value)}, which can't be compared with ${show(known.value)}`);
  }
  if (draft.since && to.rank < draft.since.rank) draft.since = to;
  draft.seen = draft.seen.where((rank) => rank === null || rank < to.rank);
}

export class Sync {
  /** How many rows the bookmark had seen, and how many have been found new since. */
  #ordinal: number;
  #position?: Value;
  #isChanged: boolean;

  constructor(readonly syncs: Syncs, readonly draft: Draft, readonly scan: Scan, isChanged: boolean) {
    this.#ordinal = draft.seen.size;
    this.#isChanged = isChanged;
  }

  /** After a failure, it can go on where it was. */
  get canGoOn(): boolean {
    return this.#position !== undefined;
  }

  /** The new rows. They count as given once a piece's `onEntry` has been called with them. */
  async *pieces(input: Batch, attempt: SourceRun["attempt"], naming: Naming): AsyncGenerator<Piece> {
    const { scan, draft, syncs: { reader, bookmarks, hasKeys } } = this, own = hasKeys && { bookmark: draft.name };
    for await (
      const { batch: all, rejects, position, endsPage } of reader.read(input, draft.since, attempt, this.#position)
    ) {
      const { batch, digestAt, give } = scan.sift(all), first = this.#ordinal;
      if (endsPage) scan.endPage();
      this.#position = position;
      this.#ordinal += batch.size;
      const ordinalOf = (row: number) => first + countWhile(batch.size, (index) => batch.rows[index] < row);
      yield {
        batch: batch.withLineage((row) => ({ ...naming(all.lineage(row), [ordinalOf(row), digestAt(row)]), ...own })),
        rejects,
        onEntry: ({ rows }) => {
          if (rows.length === 0) return;
          this.#isChanged = true;
          bookmarks.keep(draft);
          give(rows);
        },
      };
    }
  }

  /** All pieces have entered the flow. Unless the sync `isComplete`, the bookmark only remembers their rows. */
  end(isComplete: boolean): void {
    const { scan, draft, syncs: { bookmarks, context, options } } = this;
    draft.isOpen = false;
    if (!isComplete) return;
    if (scan.finish() || this.#isChanged) bookmarks.keep(draft);
    if (scan.ranker.hasOnlyNulls && this.#isChanged) {
      context.log(
        "warn",
        `no row has a value for \`${options.field.source}\`, so each sync reads them all; check \`field\``,
      );
    }
  }
}
