import type { FollowsInput, InputProgress, Timers } from "../../contracts/capabilities.ts";
import type { Batch } from "../../data/batch.ts";
import { formatDuration } from "../../util/duration.ts";
import type { RecordError } from "../../util/errors.ts";
import type { Output } from "../../contracts/output.ts";
import type { GroupTable } from "./group_table.ts";
import { Changelog } from "./changelog.ts";
import { DeferredTimes } from "./deferred_times.ts";
import type { WatchedOutput } from "./failures.ts";
import type { PartialResult } from "./partial.ts";
import { EventWindows } from "./time_windows.ts";

/** A record that is further ahead of its arrival than clocks drift is counted, but must not make others late. */
const CLOCK_SKEW = 300_000;
/** A window for a mistyped year would stay open for as long as a server runs. */
const MOST_AHEAD = 3_600_000;
/** How long a group without open windows is remembered. By then its watermark is well in the past. */
const REMEMBERED_FOR = 2 * MOST_AHEAD;
/** A flow that was held up also looks idle, so the step waits this long for records from its backlog. */
const SILENCE_CHECK = 1000;
/** Looking for idle groups scans them all, so it is done at most this often. */
const SWEEP_INTERVAL = 100;

/** In the step's state: its uptime when a watermark last changed. */
const UPTIME = "#uptime";

// A group's numbers: its watermark, and the step's uptime and latest arrival when it was last heard from.
const WATERMARK = 0, HEARD_AT = 1, ARRIVAL = 2, NUMBERS = 3;
/** A window's key is that of its group, and then its start. */
const START_BYTES = 8;

/**
 * Event time on input that never ends, where each sender has a clock of its own. So each group has its own watermark, which only
 * its own records and its own idle time move on. `latest` is the watermark with which a group starts: the highest of the
 * groups that were forgotten, so that no window is ever opened twice.
 *
 * Behind a broker, time counts as idle only as far as the broker is known to have been read, so that an outage, a rebalance
 * or a frozen process closes nothing. Likewise, it counts only as far as the backlogs of earlier steps have been worked off.
 */
export class StreamingEventWindows extends EventWindows implements Timers, FollowsInput {
  inputProgress: FollowsInput["inputProgress"] = undefined;
  /** As of the batch at hand. */
  #progress?: InputProgress;
  readonly #deferred = new DeferredTimes(this.context.state);
  readonly #groupTimes = new Changelog("watermarks", { numbers: NUMBERS, cells: 0 }, this.context.state);
  /** The ids of each group's open windows, oldest first, and the tables whose ids these are. */
  #open = new Map<number, number[]>();
  #indexed: GroupTable[] = [];
  /** The groups whose records have closed a window. */
  readonly #advanced = new Set<number>();
  /** The clock less the uptime. Time in which the step did not run does not count as idle time of its groups. */
  #downtime = 0;
  /** When the newest event so far was stored. In a backlog this lags the clock, and tells how far the flow has come. */
  #arrival = 0;
  /** No idle group has a window to close before this uptime. */
  #nextDue = Infinity;
  #nextSweep = -Infinity;
  /** From this time on, an input without records counts as idle and not as delayed. */
  #silentFrom?: number;
  #hasChanged = false;

  protected override restore(blobs: ReadonlyMap<string, Uint8Array>): void {
    super.restore(blobs);
    this.#groupTimes.restore(blobs);
    this.#deferred.restore(blobs);
    if (!this.#deferred.isEmpty) this.#nextDue = 0;
    this.#downtime = this.#now() - (this.context.state.get(UPTIME) as number | undefined ?? 0);
    this.#index();
    for (const group of this.#times.ids()) {
      this.#arrival = Math.max(this.#arrival, this.#get(group, ARRIVAL));
      this.#expect(group);
    }
  }

  override save(): void {
    super.save();
    this.#groupTimes.save();
    this.#deferred.save();
    if (this.#hasChanged) this.context.state.set(UPTIME, this.#now() - this.#downtime);
    this.#hasChanged = false;
  }

  nextWake(): number | undefined {
    return this.#nextDue === Infinity ? undefined : Math.max(this.#nextDue + this.#downtime, this.#nextSweep);
  }

  async wake(out: Output): Promise<void> {
    this.#sweep();
    await this.#close(out);
  }

  protected override take(input: Batch, out: WatchedOutput): Promise<void> {
    this.#progress = this.inputProgress?.();
    return super.take(input, out);
  }

  protected override admit(partial: PartialResult, index: number, time: number, batch: Batch): RecordError | undefined {
    const now = this.#now(), known = this.#times.find(partial.keys, index), firstNew = this.groups.table.nextId;
    this.#silentFrom = undefined;
    const arrival = Math.min(batch.lineage(batch.rows[index]).timestamp, now);
    this.#arrival = Math.max(this.#arrival, arrival);
    if (time > now + MOST_AHEAD) {
      const ahead = formatDuration(time - now);
      return this.refusal(`${this.spell(time)} is ${ahead} in the future. Check the sender's clock and zone`);
    }
    const watermark = known < 0 ? this.latest : this.#get(known, WATERMARK);
    const error = this.ifLate(time, watermark) ?? this.place(partial, index, time);
    if (error) return error;
    const group = known < 0 ? this.#times.open(partial.keys, index) : known;
    for (let id = firstNew; id < this.groups.table.nextId; id++) this.#noteWindow(group, id);
    const reached = time > arrival + CLOCK_SKEW ? arrival : time;
    const isAhead = reached > watermark && this.#progress?.isInterleaved && arrival >= this.#progress.storedUntil;
    if (isAhead) {
      this.#deferred.add(partial.keys, index, reached, arrival);
      this.#nextDue = 0;
    }
    this.#set(group, isAhead ? watermark : Math.max(watermark, reached), now - this.#downtime, this.#arrival);
    if (this.#untilClose(group) <= 0) this.#advanced.add(group);
    else this.#expect(group);
  }

  protected override closeDue(out: Output): Promise<void> {
    if ((this.nextWake() ?? Infinity) <= this.#now()) this.#sweep();
    return this.#close(out);
  }

  get #times(): GroupTable {
    return this.#groupTimes.table;
  }

  /** Moves on the watermarks of idle groups, and forgets those that have long been idle. */
  #sweep(): void {
    const now = this.#now(), uptime = now - this.#downtime, isAllSilent = now >= (this.#silentFrom ?? Infinity);
    const { max_keys, max_memory } = this.groups.spec.limits;
    const isCrowded = this.#times.count > max_keys / 2 || this.#times.byteSize > max_memory / 4;
    const { storedUntil = Infinity, caughtUpAt = Infinity } = this.inputProgress?.() ?? {};
    this.#releaseDeferred(storedUntil);
    let isInDoubt = !this.#deferred.isEmpty;
    this.#nextDue = isInDoubt ? 0 : Infinity;
    for (const group of this.#times.ids()) {
      const watermark = this.#get(group, WATERMARK), heardAt = this.#get(group, HEARD_AT);
      if (!this.#open.has(group) && (uptime - heardAt >= REMEMBERED_FOR || (isCrowded && watermark <= now))) {
        this.latest = Math.max(this.latest, watermark);
        this.#times.remove(group);
        continue;
      }
      // While other records keep coming, the group's next may be in the backlog behind them.
      const arrival = this.#get(group, ARRIVAL), waited = uptime - heardAt;
      const known = Math.max(Math.min(this.#arrival, storedUntil) - arrival, caughtUpAt - this.#downtime - heardAt, 0);
      const silence = Math.min(waited, known, isAllSilent ? Infinity : this.#arrival - arrival);
      const last = this.#open.get(group)?.findLast((id) => this.endOf(id) + this.lateness <= watermark + silence);
      if (last === undefined) {
        isInDoubt ||= this.#untilClose(group) <= waited;
        this.#expect(group);
      } else {
        const step = Math.max(this.endOf(last) + this.lateness - watermark, 0);
        this.#set(group, watermark + step, heardAt + step, arrival + step);
        this.#advanced.add(group);
      }
    }
    if (isInDoubt) this.#silentFrom ??= now + SILENCE_CHECK;
    // The instances of a step that wait for one broker share their checkpoints.
    const again = isAllSilent ? now + SILENCE_CHECK - now % SILENCE_CHECK : this.#silentFrom!;
    this.#nextSweep = isInDoubt ? again : now + SWEEP_INTERVAL;
  }

  #releaseDeferred(storedUntil: number): void {
    this.#deferred.release(storedUntil, (key, time) => {
      const group = this.#times.find(key, 0);
      if (group < 0 || time <= this.#get(group, WATERMARK)) return;
      this.#set(group, time, this.#get(group, HEARD_AT), this.#get(group, ARRIVAL));
      if (this.#open.has(group)) this.#advanced.add(group);
    });
  }

  async #close(out: Output): Promise<void> {
    const ended: number[] = [];
    for (const group of this.#advanced) {
      const open = this.#open.get(group)!, closedBy = this.#get(group, WATERMARK) - this.lateness;
      const count = open.findLastIndex((id) => this.endOf(id) <= closedBy) + 1;
      for (const id of open.splice(0, count)) ended.push(id);
      if (open.length === 0) this.#open.delete(group);
      this.#expect(group);
    }
    this.#advanced.clear();
    if (ended.length > 0) {
      await this.emit(Int32Array.from(ended).sort((a, b) => this.startOf(a) - this.startOf(b) || a - b), out);
    }
    this.#groupTimes.compact();
    if (this.#indexed[0] !== this.groups.table || this.#indexed[1] !== this.#times) this.#index();
    this.groups.checkMemory("or shorten the window or its lateness", this.#times);
  }

  /** Finds each window's group. A window that was stored without a watermark starts with the common one. */
  #index(): void {
    const { table } = this.groups, key = { view: table.keyView, bounds: new Uint32Array(2) };
    this.#open = new Map();
    this.#indexed = [table, this.#times];
    for (const id of table.ids()) {
      key.bounds.set([table.keyStart(id), table.keyStart(id + 1) - START_BYTES]);
      const { nextId } = this.#times, group = this.#times.open(key, 0), now = this.#now();
      if (group === nextId) this.#set(group, this.latest, now - this.#downtime, this.#arrival);
      this.#noteWindow(group, id);
    }
  }

  #noteWindow(group: number, id: number): void {
    const open = this.#open.getOrInsert(group, []);
    open.splice(open.findLastIndex((other) => this.startOf(other) < this.startOf(id)) + 1, 0, id);
  }

  /** How far the group's watermark must move to close a window. */
  #untilClose(group: number): number {
    const oldest = this.#open.get(group)?.[0];
    return oldest === undefined ? Infinity : this.endOf(oldest) + this.lateness - this.#get(group, WATERMARK);
  }

  #expect(group: number): void {
    const wait = this.#open.has(group) ? this.#untilClose(group) : REMEMBERED_FOR;
    this.#nextDue = Math.min(this.#nextDue, this.#get(group, HEARD_AT) + wait);
  }

  #get(group: number, number: number): number {
    return this.#times.number(number, group);
  }

  #set(group: number, watermark: number, heardAt: number, arrival: number): void {
    this.#times.numbers(WATERMARK)[group] = watermark;
    this.#times.numbers(HEARD_AT)[group] = heardAt;
    this.#times.numbers(ARRIVAL)[group] = arrival;
    this.#times.touch(group);
    this.#hasChanged = true;
  }

  #now(): number {
    return this.context.scope.clock.now();
  }
}
