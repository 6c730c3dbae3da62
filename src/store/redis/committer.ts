import type { Redis } from "ioredis";
import { StoreError } from "../../contracts/store.ts";
import type { Change, CommitResult } from "../backend.ts";
import { bufferOf } from "./buffers.ts";
import { COMMIT, encodeGroup, type ScriptResult } from "./commit_script.ts";
import { type RedisConnection, TIMEOUT } from "./connection.ts";
import type { Keyspace } from "./keyspace.ts";
import { infoOf } from "./server_check.ts";

/** Redis takes no longer argument, unless `proto-max-bulk-len` is raised. */
const MAX_COMMIT_BYTES = 512 * 2 ** 20;
/** A large commit is given a millisecond more for every so many bytes. */
const BYTES_PER_MILLISECOND = 2000;
/** New work is taken while the server uses less than this share of its `maxmemory`. The rest is for finishing it. */
const INTAKE_SHARE = 0.75;
/** How long the server's use of memory is believed. */
const SAMPLE_INTERVAL = 1000, SAMPLE_INTERVAL_WHEN_FULL = 100;
/** It is asked for sooner once this node has used this share of the room, since other nodes use it too. */
const SAMPLE_SHARE = 1 / 16;

/** Sends groups of changes, one at a time and each at most once. */
export class Committer {
  readonly #id = crypto.randomUUID();
  #serial = 0;
  /** The connection on which the last commit was answered. */
  #answeredOn: Redis | undefined;
  /** The bytes that intake could still take when the server was last asked, and how long that is believed. */
  #sample = { room: 0, bytesLeft: 0, until: 0 };

  constructor(readonly connection: RedisConnection, readonly keyspace: Keyspace) {}

  commit(group: Change[]): Promise<CommitResult[]> {
    return this.connection.use(async (client) => {
      const takesIntake = !group.some(({ isIntake }) => isIntake) || await this.#hasRoom(client);
      const admitted = takesIntake ? group : group.filter(({ isIntake }) => !isIntake);
      const results = (admitted.length > 0 ? await this.#send(client, admitted) : []).values();
      return group.map(({ isIntake }): CommitResult => {
        const result = isIntake && !takesIntake ? null : results.next().value!;
        if (result === null) return { refusal: this.keyspace.full() };
        return typeof result === "number" ? { failedCheck: result } : { version: result[0], offsets: result[1] };
      });
    });
  }

  async #send(client: Redis, group: Change[]): Promise<ScriptResult[]> {
    const { keyspace, keyspace: { layout } } = this, { logs, header, frames } = encodeGroup(group);
    const size = header.length + frames.length;
    if (size > MAX_COMMIT_BYTES) {
      throw new StoreError(`${keyspace.label} takes at most 512 MiB in one commit; commit more often`);
    }
    this.#sample.bytesLeft -= size;
    client.options.socketTimeout = TIMEOUT + size / BYTES_PER_MILLISECOND;
    // A commit that was not answered may still be on its way. Beginning an epoch voids it, and keeps the order.
    const newEpoch = client === this.#answeredOn ? "" : crypto.randomUUID();
    const keys = [layout.writer(this.#id), ...logs.map((log) => layout.logKeys + log)];
    const args = [++this.#serial, newEpoch, layout.logChannels, header, bufferOf(frames)];
    const results = await keyspace.run<ScriptResult[]>(client, COMMIT, keys, args);
    this.#answeredOn = client;
    return results;
  }

  async #hasRoom(client: Redis): Promise<boolean> {
    const { room: before, bytesLeft, until } = this.#sample;
    if (performance.now() < until && (before <= 0 || bytesLeft > 0)) return before > 0;
    const info = await infoOf(client, "memory"), numberOf = (name: string) => Number(info.get(name) ?? 0);
    const used = numberOf("used_memory") - numberOf("mem_not_counted_for_evict");
    const room = INTAKE_SHARE * (numberOf("maxmemory") || Infinity) - used;
    const lasts = room > 0 ? SAMPLE_INTERVAL : SAMPLE_INTERVAL_WHEN_FULL;
    this.#sample = { room, bytesLeft: room * SAMPLE_SHARE, until: performance.now() + lasts };
    return room > 0;
  }
}
