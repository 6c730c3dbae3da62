import type { StreamInfo } from "@nats-io/jetstream";
import { countWhile } from "../../util/search.ts";
import type { Fields, Value } from "../../data/value.ts";

/** So many ranges are kept although the server has their acknowledgements, which its crash may take back. */
const KEPT_RANGES = 64;

/**
 * Which messages of a stream one member has taken. Its stored form is the member's position. It is a set and no cursor,
 * because members share the messages and redeliveries come out of order.
 */
export class Progress {
  /** When the stream was made, as the server spells it. */
  readonly created: string;
  /** The time of the newest message that was taken. */
  time = 0;
  /** Up to here, what is no longer in the stream has been read or reported. */
  high = 0;
  /** The server has said that the group acknowledged everything up to here. */
  floor = 0;
  /** The first and last sequence number of each range, in order. No two touch. */
  #ranges: [first: number, last: number][] = [];

  constructor(created: string) {
    this.created = created;
  }

  static from(position: Value): Progress {
    const stored = position as Fields, progress = new Progress(stored.get("created") as string);
    for (const name of ["time", "high", "floor"] as const) progress[name] = stored.get(name) as number;
    progress.#ranges = (stored.get("ranges") as number[][]).map(([first, last]) => [first, last]);
    return progress;
  }

  /** NATS 2.9 may give a stream another `created` at a restart, so a message that is as old as ours counts too. */
  isOf({ created, state }: StreamInfo): boolean {
    return created === this.created || (state.messages > 0 && Date.parse(state.first_ts) <= this.time);
  }

  has(sequence: number): boolean {
    return this.#ranges[this.#firstReaching(sequence)]?.[0] <= sequence;
  }

  add(first: number, last: number): void {
    const ranges = this.#ranges, start = this.#firstReaching(first - 1);
    let end = start;
    for (; end < ranges.length && ranges[end][0] <= last + 1; end++) {
      [first, last] = [Math.min(first, ranges[end][0]), Math.max(last, ranges[end][1])];
    }
    ranges.splice(start, end - start, [first, last]);
    this.high = Math.max(this.high, last);
  }

  #firstReaching(sequence: number): number {
    return countWhile(this.#ranges.length, (index) => this.#ranges[index][1] < sequence);
  }

  setFloor(floor: number): void {
    this.floor = floor;
    this.#ranges.splice(0, Math.max(this.#firstReaching(floor + 1) - KEPT_RANGES, 0));
  }

  toPosition(): Fields {
    const { created, time, high, floor } = this;
    return new Map(Object.entries({ created, time, high, floor, ranges: this.#ranges.map((range) => [...range]) }));
  }
}
