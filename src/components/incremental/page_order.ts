import { toText } from "../../data/json_write.ts";
import type { Value } from "../../data/value.ts";
import { FAR_FUTURE, later, type Point } from "./point.ts";

/** How far a service's clock may be behind ours, in milliseconds. */
const CLOCK_SKEW = 5000;
/** Past this many, ids are no longer kept, and so the order can't be trusted. */
const MOST_IDS = 5_000_000;

/**
 * Pages are no snapshot. A row may change on a page that has been read, and a later page may then bring a higher value
 * than that row's. Or the changed row moves to the end, and another slips back onto a page that has been read. This works
 * out how far a bookmark can move without passing such a row.
 */
export class PageOrder {
  /** No row has come out of order or twice, and each had an id to show that by. */
  #isAscending = true;
  #last?: Point;
  #pages = 0;
  #ofFirstPage?: Point;
  /** The highest value of the pages whose rows are all older than the scan. */
  #beforeScan?: Point;
  /** The digests of the rows of earlier pages, by id. */
  readonly #earlier = new Map<number | string, number>();
  #onPage: [id: number | string, digest: number][] = [];

  constructor(readonly startedAt: number) {}

  /** Notes a row, and says whether an earlier page had it too, as happens when new rows push it along. */
  isRepeat(point: Point | undefined, id: Value, digest: number): boolean {
    const name = typeof id === "number" ? id : toText(id), known = this.#earlier.get(name);
    if (known === digest) return true;
    const canTell = id !== null && this.#earlier.size < MOST_IDS;
    if (canTell) this.#onPage.push([name, digest]);
    if (!canTell || known !== undefined || (point && this.#last && point.rank < this.#last.rank)) {
      this.#isAscending = false;
    }
    this.#last = point ?? this.#last;
    return false;
  }

  /** `highest` is that of the scan so far. */
  endPage(highest: Point | undefined): void {
    if (this.#pages++ === 0) this.#ofFirstPage = highest;
    if (!highest || !this.#isSinceStart(highest)) this.#beforeScan = highest;
    for (const [id, digest] of this.#onPage.splice(0)) this.#earlier.set(id, digest);
  }

  /** A row that the scan has missed has at least this value. Whatever changed after the first page is later than that. */
  get settled(): Point | undefined {
    return this.#isAscending ? later(this.#ofFirstPage, this.#beforeScan) : this.#ofFirstPage;
  }

  /** A number may count seconds or milliseconds since 1970. */
  #isSinceStart({ kind, rank }: Point): boolean {
    const times = kind === "text" ? [] : kind === "time" ? [+rank] : [+rank, +rank * 1000];
    return times.some((time) => time >= this.startedAt - CLOCK_SKEW && time < this.startedAt + FAR_FUTURE);
  }
}
