import { createHash } from "node:crypto";
import type { Redis } from "ioredis";
import { messageOf, UsageError } from "../../util/errors.ts";
import { StoreDamagedError, StoreUnavailableError } from "../../contracts/store.ts";
import { checkFormat } from "../format.ts";
import type { Layout } from "./layout.ts";
import { OPEN } from "./scripts.ts";
import { IS_REPLICA, wrongKind } from "./server_check.ts";

export type Argument = string | number | Buffer;

/** The store is not there, and was not to be made. */
export class StoreVanishedError extends StoreDamagedError {}

const digests = new Map<string, string>();

/** Runs scripts on a store's keys, and holds the server to the latest commit that any of them has reported. */
export class Keyspace {
  /** Names the store in messages. */
  readonly label: string;
  #known: { epoch: string; version: number } | undefined;
  /** Once the store has gone back, nothing that this process remembers of it can be trusted again. */
  #loss: Error | undefined;

  constructor(readonly layout: Layout, readonly where: string) {
    this.label = `the store "${layout.name}" on Redis at ${where}`;
  }

  /** Checks a new connection's rights. Only the first may make the store. */
  async open(client: Redis, mayCreate: boolean): Promise<void> {
    const firstEpoch = mayCreate && !this.#known ? crypto.randomUUID() : "";
    const [epoch, version] = await this.#evaluate(client, OPEN, [], [firstEpoch, this.layout.logChannels]);
    this.#known ??= { epoch: epoch.toString(), version };
  }

  /** `keys` follow those of the layout, and `args` the known commit. */
  async run<T>(client: Redis, script: string, keys: string[], args: Argument[]): Promise<T> {
    const [epoch, version, result] = await this.#evaluate(client, script, keys, args);
    if (version > this.#known!.version) this.#known = { epoch: epoch.toString(), version };
    return result as T;
  }

  full(): Error {
    return new StoreUnavailableError(
      `${this.label} is full. Let its flows catch up, drop dead letters, or raise the server's maxmemory`,
    );
  }

  async #evaluate(client: Redis, script: string, keys: string[], args: Argument[]): Promise<[Buffer, number, unknown]> {
    if (this.#loss) throw this.#loss;
    const { epoch = "", version = 0 } = this.#known ?? {}, own = this.layout.keys;
    const all = [own.length + keys.length, ...own, ...keys, epoch, version].concat(args as string[]);
    const digest = digests.getOrInsertComputed(script, () => createHash("sha1").update(script).digest("hex"));
    try {
      return await client.callBuffer("EVALSHA", [digest, ...all]).catch((error) => {
        // The script did not run. Sending its text also puts it back into the server's cache.
        if (!messageOf(error).startsWith("NOSCRIPT")) throw error;
        return client.callBuffer("EVAL", [script, ...all]);
      }) as [Buffer, number, unknown];
    } catch (error) {
      const message = messageOf(error), [, code, detail] = /SOHARA (\w+) ?(.*)/s.exec(message) ?? [];
      // After a failover the address may lead to another server.
      if (code === "replica") client.disconnect();
      if (code) throw this.#errorFor(code, detail);
      if (/^(CROSSSLOT|MOVED|CLUSTERDOWN) /.test(message)) throw wrongKind(this.where, "Redis Cluster");
      if (message.includes("WRONGTYPE")) throw this.#errorFor(this.#known ? "lacks" : "foreign", "one of its keys");
      throw error;
    }
  }

  #errorFor(code: string, detail: string): Error {
    const { label } = this, unavailable = (cause: string) => new StoreUnavailableError(`can't use ${label}: ${cause}`);
    if (code === "format") checkFormat(Number(detail), label);
    if (code === "full") return this.full();
    if (code === "replica") return unavailable(IS_REPLICA);
    if (code === "late") return unavailable("a commit arrived after a later one");
    if (code === "forbids") return unavailable(`the server does not let this user run ${detail}`);
    if (code === "lacks") {
      return new StoreDamagedError(
        `${label} is damaged: it has lost ${detail}, by eviction or to another client. Restore Redis from a backup, ` +
          "or start afresh under another `name`",
      );
    }
    if (code === "behind") {
      return this.#loss = new StoreDamagedError(
        `${label} has lost commits that it had acknowledged, as after a failover to a replica that was behind. Bring ` +
          "back the server that has them or accept the loss, and then restart every node",
      );
    }
    if (this.#known) {
      return this.#loss = new StoreDamagedError(
        `${label} is gone: the server was flushed, or came back without its data. Restore it, and restart every node`,
      );
    }
    if (code === "vanished") return new StoreVanishedError(`${label} is gone`);
    return new UsageError(
      `Redis at ${this.where} has keys "${this.layout.name}:…" that are no whole store; choose another \`name\``,
    );
  }
}
