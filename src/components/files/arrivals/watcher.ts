import { ConflictError, type Key, type Lease, pagesOf } from "../../../contracts/store.ts";
import { type Binding, type Fate, Refusal, type TriggerContext } from "../../../contracts/trigger.ts";
import { fromBytes, toBytes } from "../../../data/codec.ts";
import { type Fields, fromPlain } from "../../../data/value.ts";
import { storageOf } from "../../../storage/mod.ts";
import { rest } from "../../../util/clock.ts";
import { displayPath, reasonOf } from "../../../util/paths.ts";
import { type Firing, firingAt, firingOf, keyOf, prefixOf } from "./firings.ts";
import { Inbox } from "./inbox.ts";
import type { FileTriggerOptions } from "./trigger.ts";

const LOCAL_INTERVAL = 500, REMOTE_INTERVAL = 5000, LONGEST_LEASE_WAIT = 1000, LONGEST_UNBIND = 500;
/** A large folder takes long to list, and is listed for a fifth of the time at most. */
const REST_PER_LISTING = 4;
/** So many files fire in one commit, and no more fire while so many wait to be read. */
const FILES_AT_ONCE = 200, MOST_UNREAD = 2000;

export async function watch(options: FileTriggerOptions, context: TriggerContext): Promise<Binding> {
  const inbox = new Inbox(options, await storageOf(options.path), context.clock);
  const watcher = new Watcher(inbox, context), running = watcher.run();
  // A stop must not wait for a store that is down.
  const unbind = async () => {
    const ended = new AbortController();
    await Promise.race([running, rest(context.clock, LONGEST_UNBIND, ended.signal)]).finally(() => ended.abort());
  };
  return { unbind, describe: () => displayPath(options.path), trouble: () => watcher.trouble };
}

/** Fires for new files and moves those that are over, on the node that holds the trigger's lease. */
class Watcher {
  trouble?: string;
  readonly #prefix: Key;
  /** The trigger's entries by their keys as JSON, as of the last look at the store. */
  readonly #entries = new Map<string, { key: Key; fate: Fate }>();

  constructor(readonly inbox: Inbox, readonly context: TriggerContext) {
    this.#prefix = prefixOf(context.flow, context.step.id);
  }

  get #interval(): number {
    return this.inbox.options.poll_interval ?? (this.inbox.isLocal ? LOCAL_INTERVAL : REMOTE_INTERVAL);
  }

  async run(): Promise<void> {
    const { store, clock, signal, flow, step } = this.context;
    do {
      let lease: Lease | undefined;
      try {
        lease = await store.acquire(["files", flow, step.id], `the flow "${flow}"`);
        if (lease) await this.#session(lease);
        else this.#report(undefined);
      } catch (error) {
        if (signal.aborted || (error instanceof Refusal && error.reason === "stopping")) return;
        if (!(error instanceof ConflictError || lease?.lost.aborted)) this.#report(reasonOf(error));
      } finally {
        await lease?.release();
      }
    } while (await rest(clock, Math.min(this.#interval, LONGEST_LEASE_WAIT), signal));
  }

  /** After an error it is not known what was stored, so each session starts from what the store has. */
  async #session(lease: Lease): Promise<void> {
    const { store, clock } = this.context, ended = new AbortController();
    const signal = AbortSignal.any([this.context.signal, lease.lost, ended.signal]);
    this.#entries.clear();
    for await (const page of pagesOf(store, this.#prefix)) {
      for (const { key, value } of page) this.#entries.set(JSON.stringify(key), { key, fate: fromBytes(value) });
    }
    const forgetting = this.#forgetUnread(lease, signal).catch(() => {});
    try {
      for (let wait = 0; await rest(clock, wait, signal);) {
        const started = clock.now(), files = await this.inbox.list();
        wait = Math.max(this.#interval, REST_PER_LISTING * (clock.now() - started));
        const listed = new Map(files.map((file) => [JSON.stringify(keyOf(this.#prefix, firingOf(file))), file]));
        const fresh = [...listed].flatMap(([name, file]) => this.#entries.has(name) ? [] : file);
        await this.#refresh();
        await this.#fire(this.inbox.completeAmong(fresh).map(firingOf), signal);
        this.#report(await this.#finish(listed, lease, signal) ?? this.inbox.trouble);
      }
    } finally {
      ended.abort();
      await forgetting;
    }
  }

  /** The flow passes over the events of a trigger that has been taken out. If it is back, their files fire again. */
  async #forgetUnread(lease: Lease, signal: AbortSignal): Promise<void> {
    const { store } = this.context, keys = this.#keysOf(({ is }) => is === "stored");
    if (keys.length === 0) return;
    await this.context.untilDrained(signal);
    const unread = (await store.getMany(keys)).flatMap((entry) =>
      entry && fromBytes<Fate>(entry.value).is === "stored" ? entry : []
    );
    if (unread.length === 0) return;
    await store.commit({ lease, checks: unread, writes: unread.map(({ key }) => ({ key, value: null })) });
  }

  async #refresh(): Promise<void> {
    const keys = this.#keysOf(({ is }) => is !== "over");
    (keys.length > 0 ? await this.context.store.getMany(keys) : []).forEach((entry, index) => {
      const key = keys[index], name = JSON.stringify(key);
      if (entry) this.#entries.set(name, { key, fate: fromBytes(entry.value) });
      else this.#entries.delete(name);
    });
  }

  /** The entry is written with the event and only if it is absent, so a file fires once whoever else may try. */
  async #fire(firings: Firing[], signal: AbortSignal): Promise<void> {
    const due = firings.slice(0, Math.max(MOST_UNREAD - this.#keysOf(({ is }) => is === "stored").length, 0));
    while (due.length > 0 && !signal.aborted) {
      const group = due.splice(0, FILES_AT_ONCE), fate: Fate = { is: "stored" };
      const checks = group.map((firing) => ({ key: keyOf(this.#prefix, firing), version: null }));
      await Promise.all(group.map(async (firing, index) => {
        const { key } = checks[index], metadata = fromPlain(firing) as Fields;
        try {
          await this.context.submit({ records: [], metadata, checks, writes: [{ key, value: toBytes(fate) }] });
          this.#entries.set(JSON.stringify(key), { key, fate });
        } catch (error) {
          // The file stays where it is, and fires when there is room.
          if (!(error instanceof Refusal && error.reason === "backlog")) throw error;
        }
      }));
    }
  }

  /**
   * Moves the files whose events are over, and forgets those that are gone. A crash between the two leaves an entry
   * whose file is gone. It gives the reason if some file can't be moved.
   */
  async #finish(listed: ReadonlyMap<string, unknown>, lease: Lease, signal: AbortSignal): Promise<string | undefined> {
    const { done, failed } = this.inbox.options, gone: string[] = [];
    let trouble: string | undefined;
    for (const [name, { key, fate }] of this.#entries) {
      if (fate.is !== "over" || signal.aborted) continue;
      const folder = fate.error === undefined ? done : failed, file = firingAt(key);
      if (!listed.has(name)) {
        // A share that is not mounted looks like an empty folder, and its files must not all fire again afterwards.
        if (listed.size > 0 || folder !== undefined) gone.push(name);
      } else if (folder !== undefined) {
        try {
          const to = await this.inbox.move(file, folder);
          if (to && fate.error !== undefined) this.context.log("warn", `moved to ${displayPath(to)}: ${fate.error}`);
          gone.push(name);
        } catch (error) {
          trouble ??= `can't move ${displayPath(file.path)} to ${displayPath(folder)}: ${reasonOf(error)}`;
        }
      }
    }
    const writes = gone.map((name) => ({ key: this.#entries.get(name)!.key, value: null }));
    if (writes.length > 0) await this.context.store.commit({ lease, writes });
    for (const name of gone) this.#entries.delete(name);
    return trouble;
  }

  #keysOf(isWanted: (fate: Fate) => boolean): Key[] {
    return [...this.#entries.values()].filter(({ fate }) => isWanted(fate)).map(({ key }) => key);
  }

  #report(trouble: string | undefined): void {
    if (trouble === this.trouble) return;
    this.context.log(
      trouble ? "warn" : "info",
      trouble ? `${trouble}; the trigger keeps trying` : "the trigger works again",
    );
    this.trouble = trouble;
  }
}
