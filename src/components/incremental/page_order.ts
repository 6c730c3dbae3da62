import type { Value } from "../../data/value.ts";
import { digestOf } from "./digest.ts";
import { FAR_FUTURE, later, type Point, type Rank } from "./point.ts";

/** How far a service's clock may be behind ours, in milliseconds. */
const CLOCK_SKEW = 5000;
/** A row that new ones push along is recognised at least this many rows later. */
const RECENT_ROWS = 20_000;

/**
 * Pages are no snapshot. A row may change on a page that has been read, and a later page may then bring a higher value
 * than that row's. Or the changed row moves to the end, and another slips back onto a page that has been read. This works
 * out how far a bookmark can move without passing such a row.
 */
export class PageOrder {
  /** While the rows come in order and each has an id: those ids, as numbers. */
  #ids: number[] | undefined = [];
  #last?: Rank;
  #pages = 0;
  #ofFirstPage?: Point;
  /** The highest value of the pages whose rows are all older than the scan. */
  #beforeScan?: Point;
  /** The digests of the rows of the last pages, in two generations, and of the page at hand. */
  #recent = [new Set<number>(), new Set<number>()];
  readonly #onPage: number[] = [];

  constructor(readonly startedAt: number) {}

  /**
   * Notes a row, and says whether an earlier page had it too, as happens when new rows push it along. Rows without an id
   * may well be alike, and one that is not wanted needs no `digest`.
   */
  isRepeat(rank: Rank | null, id: Value, digest?: number): boolean {
    if (id !== null && digest !== undefined) {
      if (this.#recent[0].has(digest) || this.#recent[1].has(digest)) return true;
      this.#onPage.push(digest);
    }
    if (id === null || (rank !== null && rank < (this.#last ?? rank))) this.#ids = undefined;
    this.#ids?.push(typeof id === "number" ? id : digestOf(id));
    this.#last = rank ?? this.#last;
    return false;
  }

  /** `highest` is that of the scan so far. */
  endPage(highest: Point | undefined): void {
    if (this.#pages++ === 0) this.#ofFirstPage = highest;
    if (!highest || !this.#isSinceStart(highest)) this.#beforeScan = highest;
    if (this.#recent[0].size >= RECENT_ROWS) this.#recent = [new Set(), this.#recent[0]];
    for (const digest of this.#onPage.splice(0)) this.#recent[0].add(digest);
  }

  get isOnePage(): boolean {
    return this.#pages <= 1;
  }

  /** A row that the scan has missed has at least this value. Whatever changed after the first page is later than that. */
  get settled(): Point | undefined {
    const ids = this.#ids && new Float64Array(this.#ids).sort();
    const isUndisturbed = ids?.every((id, index) => id !== ids[index + 1]);
    return isUndisturbed ? later(this.#ofFirstPage, this.#beforeScan) : this.#ofFirstPage;
  }

  /** A number may count seconds or milliseconds since 1970. */
  #isSinceStart({ kind, rank }: Point): boolean {
    const times = kind === "text" ? [] : kind === "time" ? [+rank] : [+rank, +rank * 1000];
    return times.some((time) => time >= this.startedAt - CLOCK_SKEW && time < this.startedAt + FAR_FUTURE);
  }
}
