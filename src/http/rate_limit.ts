// Services count requests in windows of time, so this is a sliding window log: a request may go once the one that went
// `count` places before it is a whole `span` old. A token bucket would let twice the count into one window.

import type { Clock } from "../util/clock.ts";
import type { Rate } from "../util/rate.ts";

/**
 * A server counts a request at some time between its sending and its answer, so its window starts with the answer. A slow
 * answer would cost much of the rate, so a request is taken to arrive within this share of the span, or this time.
 */
const TRANSIT_SHARE = 0.2, LONGEST_TRANSIT = 2000;
/** Records may name any number of hosts, so idle ones are forgotten once there are this many. */
const FEW_HOSTS = 256;

/** One request's place in the order of its host. */
export interface Turn {
  /** Resolves once the request may go. It is absent if that is at once. */
  ready?: Promise<void>;
  /** The request is being sent. */
  begin(): void;
  /** Its answer has come, it has failed, or it is given up. */
  end(): void;
}

/** A step's part in the limits of its process. Steps that go by one clock share their hosts. */
export class RateLimit {
  static readonly #byClock = new WeakMap<Clock, Hosts>();
  readonly #hosts: Hosts;
  readonly #rate?: Rate;

  /** Until `close`, the rate also holds for other steps that call `home`, the host that the step names. */
  constructor(clock: Clock, rate: Rate | undefined, readonly home: string | undefined) {
    this.#hosts = RateLimit.#byClock.getOrInsertComputed(clock, () => new Hosts(clock));
    if (!rate) return;
    const count = Math.max(Math.floor(rate.count), 1);
    this.#rate = { count, span: rate.span * count / rate.count };
    if (home !== undefined) this.#hosts.add(home).rates.add(this.#rate);
  }

  /** Gives nothing if no limit applies. */
  turnAt(host: string): Turn | undefined {
    const log = this.#rate ? this.#hosts.add(host) : this.#hosts.logs.get(host);
    return log && (this.#rate || log.rates.size > 0) ? log.turn(this.#rate) : undefined;
  }

  close(): void {
    if (this.home !== undefined && this.#rate) this.#hosts.add(this.home).withdraw(this.#rate);
  }
}

/** A log outlives its steps, so that a reload or a library's next run earns no new burst. */
class Hosts {
  readonly logs = new Map<string, SlidingWindow>();
  #sweepAt = FEW_HOSTS;

  constructor(readonly clock: Clock) {}

  add(host: string): SlidingWindow {
    if (this.logs.size >= this.#sweepAt) {
      for (const [name, log] of this.logs) if (log.isIdle()) this.logs.delete(name);
      this.#sweepAt = Math.max(2 * this.logs.size, FEW_HOSTS);
    }
    return this.logs.getOrInsertComputed(host, () => new SlidingWindow(this.clock));
  }
}

interface Request {
  /** That of its own step. */
  rate?: Rate;
  admit?(): void;
  /** Both are infinite until then. */
  sentAt: number;
  endedAt: number;
}

/** The recent requests to one host, and those that wait. They go in the order in which they came. */
class SlidingWindow {
  /** Those of the open steps that name the host. */
  readonly rates = new Set<Rate>();
  readonly #waiting = new Set<Request>();
  /** Those before `#first` are past the longest span, and are dropped together. */
  #admitted: Request[] = [];
  #first = 0;
  #longestSpan = 0;
  #cancelTimer?: () => void;

  constructor(readonly clock: Clock) {}

  turn(rate: Rate | undefined): Turn {
    const request: Request = { rate, sentAt: Infinity, endedAt: Infinity };
    this.#waiting.add(request);
    this.#admitDue();
    return {
      ready: this.#waiting.has(request) ? new Promise((resolve) => request.admit = resolve) : undefined,
      begin: () => {
        request.sentAt = this.clock.now();
        this.#admitDue();
      },
      end: () => {
        request.endedAt = this.clock.now();
        // One that was never sent takes up no room.
        if (!this.#waiting.delete(request) && request.sentAt === Infinity) this.#forget(request);
        this.#admitDue();
      },
    };
  }

  withdraw(rate: Rate): void {
    this.rates.delete(rate);
    this.#admitDue();
  }

  isIdle(): boolean {
    this.#dropOld(this.clock.now());
    return this.rates.size === 0 && this.#waiting.size === 0 && this.#first === this.#admitted.length;
  }

  #admitDue(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    for (const request of this.#waiting) {
      const now = this.clock.now();
      let due = request.rate ? this.#dueUnder(request.rate) : -Infinity;
      for (const rate of this.rates) due = Math.max(due, this.#dueUnder(rate));
      if (due > now) {
        if (due < Infinity) this.#cancelTimer = this.clock.at(due, () => this.#admitDue());
        return;
      }
      this.#dropOld(now);
      this.#waiting.delete(request);
      this.#admitted.push(request);
      request.admit?.();
      request.admit = undefined;
    }
  }

  #dueUnder({ count, span }: Rate): number {
    this.#longestSpan = Math.max(this.#longestSpan, span);
    const index = this.#admitted.length - count;
    return index < this.#first ? -Infinity : expiryOf(this.#admitted[index], span);
  }

  #dropOld(now: number): void {
    const admitted = this.#admitted;
    while (this.#first < admitted.length && expiryOf(admitted[this.#first], this.#longestSpan) <= now) this.#first++;
    if (2 * this.#first > admitted.length) [this.#admitted, this.#first] = [admitted.slice(this.#first), 0];
  }

  #forget(request: Request): void {
    this.#admitted.splice(this.#admitted.lastIndexOf(request), 1);
  }
}

/** When a request has left every window of this span. The clock rounds down to milliseconds, hence one more. */
function expiryOf({ sentAt, endedAt }: Request, span: number): number {
  return Math.ceil(Math.min(endedAt, sentAt + Math.min(span * TRANSIT_SHARE, LONGEST_TRANSIT)) + span) + 1;
}
