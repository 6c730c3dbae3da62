// Which rows are new, and where the bookmark stands after them. This knows neither the source nor the store.

import type { Batch } from "../../data/batch.ts";
import { type Column, NULL_COLUMN } from "../../data/column.ts";
import { show } from "../../data/json_write.ts";
import type { Compiled } from "../../expr/compile.ts";
import { RecordError } from "../../util/errors.ts";
import { digestOf, digestsOf } from "./digest.ts";
import type { Lookback } from "./options.ts";
import { PageOrder } from "./page_order.ts";
import { A_KIND, earlier, later, type Point, type Rank } from "./point.ts";
import { columnOf, Ranker } from "./ranker.ts";
import { type Seen, SeenIndex } from "./seen.ts";

/** Every row below `since` has been given or was never wanted. Of the others, those that were given are in `seen`. */
export interface Bookmark {
  /** The highest value of the scans that came to their end. */
  value?: Point;
  since?: Point;
  seen: Seen;
}

export interface ScanRules {
  field: Compiled;
  id?: Compiled;
  lookback?: Lookback;
  /** For times, if there is no `lookback`. */
  defaultLookback: number;
  /** The rows come by several requests, between which they may change. */
  isPaged: boolean;
  /** What it gives counts even if it breaks off, so each row must be remembered and not just the latest. */
  mayBreakOff: boolean;
}

/** The new rows of a batch. */
export interface Sifted {
  batch: Batch;
  digestAt(row: number): number;
  /** Adds some of the rows to the bookmark, once they are on their way through the flow. */
  give(rows: Int32Array): void;
}

const LEAST_PRUNED = 50_000, MOST_SEEN = 25_000_000;

/** One pass over the rows that a source has from the bookmark on. It changes the bookmark in place. */
export class Scan {
  readonly ranker: Ranker;
  readonly #index: SeenIndex;
  readonly #order?: PageOrder;
  /** The highest rank in `seen`, above which no row needs to be looked up. */
  readonly #lastSeen?: Rank;
  #pruneAt = LEAST_PRUNED;

  constructor(readonly bookmark: Bookmark, readonly rules: ScanRules, startedAt: number) {
    const { seen, value, since } = bookmark;
    this.ranker = new Ranker(rules.field, value ?? since, startedAt);
    this.#index = new SeenIndex(seen);
    for (const rank of seen.ranks) if (rank !== null && !(rank <= this.#lastSeen!)) this.#lastSeen = rank;
    if (rules.isPaged) this.#order = new PageOrder(startedAt);
  }

  sift(batch: Batch): Sifted {
    const { bookmark, rules } = this, order = this.#order, lastSeen = this.#lastSeen;
    if (bookmark.seen.size > MOST_SEEN) {
      const fix = "Read the older ones without it, and give it a later `start`";
      throw new RecordError(`\`incremental\` remembers at most ${MOST_SEEN} rows of one sync. ${fix}`);
    }
    const ranks = this.ranker.ranksOf(batch), ids = rules.id ? columnOf(rules.id, batch) : likelyIdsOf(batch);
    const digestAnew = rules.id ? (row: number) => digestOf([ids.value(row), ranks[row]]) : digestsOf(batch);
    const digests = new Float64Array(batch.backing.rowCount);
    const digestAt = (row: number) => digests[row] ||= digestAnew(row);
    const fresh = batch.where((row) => {
      const rank = ranks[row], isOld = !isFrom(bookmark.since, rank);
      if (order?.isRepeat(rank, ids.value(row), isOld ? undefined : digestAt(row)) || isOld) return false;
      return (rank !== null && (lastSeen === undefined || rank > lastSeen)) || !this.#index.match(digestAt(row));
    });
    // Only rows from here on can be met again, unless the scan breaks off or its pages hold the bookmark back.
    const next = this.#sinceAfter(this.ranker.highest), least = rules.mayBreakOff || order ? undefined : next;
    return {
      batch: fresh,
      digestAt,
      give: (rows) => {
        for (const row of rows) if (isFrom(least, ranks[row])) bookmark.seen.add(ranks[row], digestAt(row));
        if (!least || bookmark.seen.size < this.#pruneAt) return;
        bookmark.seen = bookmark.seen.where((rank) => isFrom(least, rank));
        this.#pruneAt = Math.max(2 * bookmark.seen.size, LEAST_PRUNED);
      },
    };
  }

  endPage(): void {
    this.#order?.endPage(this.ranker.highest);
  }

  /** The source has no more rows, and all that were sifted have been given. It says whether the bookmark has moved. */
  finish(): boolean {
    const { bookmark } = this, { value, since: before, seen } = bookmark;
    // A row that the last scan missed was due in this one, so that scan's highest value is settled now.
    const since = this.#sinceAfter(later(value, this.#order ? this.#order.settled : this.ranker.highest));
    bookmark.since = since;
    bookmark.value = later(value, this.ranker.highest);
    bookmark.seen = this.#withoutOutdated(seen.where((rank) => isFrom(since, rank)));
    return since !== before || bookmark.value !== value || bookmark.seen.size < seen.size;
  }

  /**
   * A row that the scan has not met may have changed within its value, and must be given if it changes back. But pages
   * may have skipped it, and a source that sends nothing at its value may only compare with `>`.
   */
  #withoutOutdated(seen: Seen): Seen {
    const index = this.#index, present = new Set<Rank | null>([null]);
    if (!this.#order || this.#order.isOnePage) {
      seen.ranks.forEach((rank, at) => present.has(rank) || index.isMissing(seen.digests[at]) || present.add(rank));
    }
    return seen.where((rank, digest) => !present.has(rank) || !index.isMissing(digest));
  }

  #sinceAfter(settled: Point | undefined): Point | undefined {
    const { lookback, defaultLookback } = this.rules;
    if (settled && lookback && lookback.amount > 0 && lookback.kind !== settled.kind) {
      const fix = { time: "a duration, such as 5m", number: "a number", text: "0" }[settled.kind];
      throw new RecordError(`${show(settled.value)} is ${A_KIND[settled.kind]}, so \`lookback\` must be ${fix}`);
    }
    const amount = lookback?.amount ?? (settled?.kind === "time" ? defaultLookback : 0);
    return later(this.bookmark.since, settled && earlier(settled, amount));
  }
}

/** A row without a value may come in any scan. */
function isFrom(least: Point | undefined, rank: Rank | null): boolean {
  return !least || rank === null || rank >= least.rank;
}

/** A wrong guess only holds the bookmark back. */
function likelyIdsOf(batch: Batch): Column {
  const names = batch.size > 0 ? batch.shape(batch.rows[0]).names : [];
  const name = names.find((name) => /^id$/i.test(name)) ?? names.find((name) => /id$/i.test(name));
  return name === undefined ? NULL_COLUMN : batch.column(name);
}
