import { MISSED_HEARTBEATS } from "../../protocol/mod.ts";
import type { Clock } from "../../util/clock.ts";

export const HEARTBEAT_INTERVAL = 5000;
/** A worker that has been quiet for this long is pinged before it is given work. */
const QUIET_AFTER = 250;

interface HeartbeatEvents {
  ping(): void;
  /** Whether the worker is known to be at work on a request that may take this long. */
  isExcused(): boolean;
  onSilent(): void;
  /** It was stalled, and has spoken again. */
  onRecovered(): void;
}

/**
 * Finds a worker that is frozen or cut off. It counts beats instead of time, so a server that was itself frozen does not
 * blame its workers.
 */
export class Heartbeat {
  /** It has left a ping unanswered for a whole beat, or let a call time out, and should get no more work for now. */
  isStalled = false;
  pings = 0;
  pongs = 0;
  #silentBeats = 0;
  #heardAt: number;
  #cancel: () => void;

  constructor(readonly clock: Clock, readonly events: HeartbeatEvents) {
    this.#heardAt = clock.now();
    this.#cancel = this.#schedule();
  }

  /** Any message shows that the worker lives. */
  heard(): void {
    this.#silentBeats = 0;
    this.#heardAt = this.clock.now();
    if (!this.isStalled) return;
    this.isStalled = false;
    this.events.onRecovered();
  }

  /** A worker that reads in order answers this before it begins, which tells a busy one from one that froze earlier. */
  beforeWork(): void {
    if (this.pongs >= this.pings && this.clock.now() - this.#heardAt > QUIET_AFTER) this.#ping();
  }

  stall(): void {
    this.isStalled = true;
    this.#ping();
  }

  stop(): void {
    this.#cancel();
  }

  #schedule(): () => void {
    return this.clock.at(this.clock.now() + HEARTBEAT_INTERVAL, () => {
      this.#cancel = this.#schedule();
      if (this.#silentBeats >= MISSED_HEARTBEATS && !this.events.isExcused()) return this.events.onSilent();
      if (this.#silentBeats++ > 0) this.isStalled = true;
      this.#ping();
    });
  }

  #ping(): void {
    this.pings++;
    this.events.ping();
  }
}
