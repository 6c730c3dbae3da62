// Which rows are new, and where the bookmark stands after them. This knows neither the source nor the store.

import { SILENT_REPORT } from "../../contracts/output.ts";
import type { Batch } from "../../data/batch.ts";
import { show } from "../../data/json_write.ts";
import type { Value } from "../../data/value.ts";
import type { Compiled } from "../../expr/compile.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { didYouMean } from "../../util/suggest.ts";
import type { Lookback } from "./options.ts";
import { PageOrder } from "./page_order.ts";
import { earlier, FAR_FUTURE, later, type Point, pointOf, type Rank } from "./point.ts";
import { digestOf, type Seen, SeenIndex } from "./seen.ts";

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

const A_KIND = { time: "a time", number: "a number", text: "neither a time nor a number" };

/** One pass over the rows that a source has from the bookmark on. It changes the bookmark in place. */
export class Scan {
  /** It has met rows, and none had a value. */
  hasOnlyNulls = false;
  readonly #index: SeenIndex;
  readonly #order?: PageOrder;
  /** The highest rank in `seen`, above which no row needs to be looked up. */
  readonly #lastSeen?: Rank;
  /** Any value, which all others must be of a kind with. */
  #sample?: Point;
  #highest?: Point;
  #hasMetRows = false;
  #pruneAt = LEAST_PRUNED;

  constructor(readonly bookmark: Bookmark, readonly rules: ScanRules, readonly startedAt: number) {
    const { seen, value, since } = bookmark;
    this.#index = new SeenIndex(seen);
    for (const rank of seen.ranks) if (rank !== null && !(rank <= this.#lastSeen!)) this.#lastSeen = rank;
    if (rules.isPaged) this.#order = new PageOrder(startedAt);
    this.#sample = value ?? since;
  }

  sift(batch: Batch): Sifted {
    const { bookmark, rules } = this, order = this.#order, points = this.#pointsOf(batch);
    const ranks = (row: number) => points[row]?.rank ?? null, idOf = this.#idsOf(batch), digests: number[] = [];
    const digestAt = (row: number) => digests[row] ??= digestOf(rules.id ? [idOf(row), ranks(row)] : batch.record(row));
    const fresh = batch.where((row) => {
      const point = points[row];
      const isOld = !isFrom(bookmark.since, ranks(row));
      if (order?.isRepeat(point, idOf(row), isOld ? 0 : digestAt(row)) || isOld) return false;
      return (!!point && !(point.rank <= this.#lastSeen!)) || !this.#index.match(digestAt(row));
    });
    // Only rows from here on can be met again, unless the scan breaks off or its pages hold the bookmark back.
    const next = this.#sinceAfter(this.#highest), least = rules.mayBreakOff || order ? undefined : next;
    if (bookmark.seen.size > MOST_SEEN) {
      const fix = "Read the older ones without it, and give it a later `start`";
      throw new RecordError(`\`incremental\` remembers at most ${MOST_SEEN} rows of one sync. ${fix}`);
    }
    return {
      batch: fresh,
      digestAt,
      give: (rows) => {
        for (const row of rows) if (isFrom(least, ranks(row))) bookmark.seen.add(ranks(row), digestAt(row));
        if (!least || bookmark.seen.size < this.#pruneAt) return;
        bookmark.seen = bookmark.seen.where((rank) => isFrom(least, rank));
        this.#pruneAt = Math.max(2 * bookmark.seen.size, LEAST_PRUNED);
      },
    };
  }

  endPage(): void {
    this.#order?.endPage(this.#highest);
  }

  /** The source has no more rows, and all that were sifted have been given. It says whether the bookmark has moved. */
  finish(): boolean {
    const { bookmark } = this, { value, since: before, seen } = bookmark;
    // A row that the last scan missed was due in this one, so that scan's highest value is settled now.
    const since = this.#sinceAfter(later(value, this.#order ? this.#order.settled : this.#highest));
    bookmark.since = since;
    bookmark.value = later(value, this.#highest);
    bookmark.seen = seen.where((rank, digest) => rank === null ? !this.#index.isMissing(digest) : isFrom(since, rank));
    return since !== before || bookmark.value !== value || bookmark.seen.size < seen.size;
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

  /** By row. A value that can't be placed fails the whole scan, since the bookmark could neither pass it nor stop at it. */
  #pointsOf(batch: Batch): (Point | undefined)[] {
    const { field } = this.rules, points = new Array<Point | undefined>(batch.backing.rowCount);
    const absent = new Set<string>();
    let isPresent = false;
    const valueAt = bound(field, batch, (name, was) => was ? isPresent = true : absent.add(name));
    for (const row of batch.rows) {
      const point = points[row] = pointOf(valueAt(row));
      if (!point) continue;
      const sample = this.#sample ??= point;
      if (point.kind !== sample.kind) {
        throw new RecordError(
          `\`incremental\` can't compare ${show(point.value)}, which is ${A_KIND[point.kind]}, with ` +
            `${show(sample.value)}, which is ${
              A_KIND[sample.kind]
            }. Give \`field\` an expression that has one of the two`,
        );
      }
      if (point.kind === "time" && point.rank as number > this.startedAt + FAR_FUTURE) continue;
      this.#highest = later(this.#highest, point);
    }
    if (batch.size === 0) return points;
    this.hasOnlyNulls = (this.hasOnlyNulls || !this.#hasMetRows) && !points.some(Boolean);
    if (!this.#hasMetRows && this.hasOnlyNulls && !this.bookmark.value && !isPresent && absent.size > 0) {
      const [name] = absent, hint = didYouMean(name, batch.shape(batch.rows[0]).names);
      throw new RecordError(`\`incremental\` needs the field "${name}", which the first records lack.${hint}`);
    }
    this.#hasMetRows = true;
    return points;
  }

  /** Without `id`, it is a guess. A wrong one only holds the bookmark back. */
  #idsOf(batch: Batch): (row: number) => Value {
    if (this.rules.id) return bound(this.rules.id, batch);
    const names = batch.size > 0 ? batch.shape(batch.rows[0]).names : [];
    const name = names.find((name) => /^id$/i.test(name)) ?? names.find((name) => /id$/i.test(name));
    const column = name === undefined ? undefined : batch.column(name);
    return (row) => column?.value(row) ?? null;
  }
}

/** A row without a value may come in any scan. */
function isFrom(least: Point | undefined, rank: Rank | null): boolean {
  return !least || rank === null || rank >= least.rank;
}

/** A column that is not there fails the sync, and not the server's flow. */
function bound(expression: Compiled, batch: Batch, read = SILENT_REPORT.read): (row: number) => Value {
  try {
    return expression.bind(batch, { ...SILENT_REPORT, read });
  } catch (error) {
    throw error instanceof SoharaError ? new RecordError(`\`incremental\`: ${error.message}`) : error;
  }
}
