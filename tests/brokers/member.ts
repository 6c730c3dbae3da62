import { systemClock } from "../../src/util/clock.ts";

const PATIENCE = 60_000;

export const textOf = (bytes) => bytes instanceof Uint8Array ? new TextDecoder().decode(bytes) : bytes;
export const contextOf = (signal = new AbortController().signal) => ({ clock: systemClock, signal, log() {} });

/** Drives a consumer as a server does. `positions` is the store, which several members may share. */
export class Member {
  /** Each has its `body` as text, and its `batch` and `index`. */
  messages = [];
  missing = [];
  owned = new Set();
  /** The last batch of each partition that was taken and not committed. */
  #taken = new Map();
  #committed = [];

  static async join(adapter, options, { positions = new Map(), ...host } = {}) {
    const member = Object.assign(new Member(), { positions });
    member.consumer = await adapter.consume(options, {
      ...{ ...contextOf(), member: "0", start: "earliest", ...host },
      positions: () => Promise.resolve(new Map(positions)),
      assigned: (partitions) => Promise.resolve(partitions.forEach((each) => member.owned.add(each))),
      revoked: (partitions) => Promise.resolve(partitions.forEach((each) => member.owned.delete(each))),
    });
    return member;
  }

  get bodies() {
    return this.messages.map(({ body }) => body);
  }

  /** Waits for a round of at most `limit` messages, and tells whether there was one. */
  async round(limit = Infinity, signal = AbortSignal.timeout(PATIENCE)) {
    if (!await this.consumer.wait(signal)) return false;
    const batches = this.consumer.take(Math.min(limit, 10_000));
    if (batches.reduce((sum, { size }) => sum + size, 0) > limit) throw new Error("`take` gave too many");
    for (const batch of batches) {
      this.#taken.set(batch.partition, batch);
      if (batch.missing) this.missing.push(batch.missing);
      for (let index = 0; index < batch.size; index++) {
        this.messages.push({ body: textOf(batch.bodyOf(index)), batch, index });
      }
    }
    return true;
  }

  /** Takes messages until it has exactly so many. */
  async readUpTo(count) {
    const signal = AbortSignal.timeout(PATIENCE);
    while (this.messages.length < count) {
      if (await this.round(count - this.messages.length, signal)) continue;
      throw new Error(`only ${this.messages.length} of ${count} messages came: ${this.bodies.slice(0, 20)}`);
    }
    return this;
  }

  /** For a consumer that `stopsAtEnd`. */
  async readToEnd() {
    const signal = AbortSignal.timeout(PATIENCE);
    while (await this.round(Infinity, signal));
    signal.throwIfAborted();
    return this;
  }

  /** Takes and commits whatever comes, until the signal aborts. */
  async follow(signal) {
    // A rebalance may refuse an acknowledgement.
    while (await this.round(Infinity, signal)) await this.checkpoint().acknowledge().catch(() => {});
  }

  checkpoint() {
    this.#committed = [...this.#taken.values()];
    this.#taken.clear();
    for (const { partition, position } of this.#committed) {
      if (position === null) this.positions.delete(partition);
      else if (position !== undefined) this.positions.set(partition, position);
    }
    return this;
  }

  acknowledge() {
    return this.consumer.acknowledge(this.#committed);
  }

  [Symbol.asyncDispose]() {
    return this.consumer.close();
  }
}
