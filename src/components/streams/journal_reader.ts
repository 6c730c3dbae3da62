import { messageOf, SoharaError } from "../../util/errors.ts";
import type { Key } from "../../contracts/store.ts";
import type { WorkerContext } from "../../contracts/trigger.ts";
import { Mutex } from "../../util/mutex.ts";
import { type StreamClient, TRY_AGAIN } from "./client.ts";
import { GroupView } from "./group_view.ts";
import { changeIn, itemsOf, journalOf } from "./items.ts";

const PAGE = 10_000;

/**
 * Reads one stream's journal for all its clients on this server. Every group here is exactly as it was at `#offset`,
 * so a snapshot and the changes after it neither miss nor repeat one. A mutex keeps loading a group apart from reading changes.
 */
export class JournalReader {
  readonly #journal: Key;
  readonly #groups = new Map<string, GroupView>();
  readonly #mutex = new Mutex();
  #offset = 0;
  #following?: AbortController;

  constructor(readonly stream: string, readonly context: WorkerContext) {
    this.#journal = journalOf(stream);
  }

  /** `connect` is called once the group is ready. The snapshot has every change committed before this call. */
  join(name: string, connect: () => StreamClient): Promise<StreamClient> {
    return this.#mutex.run(async () => {
      try {
        if (this.#groups.has(name)) await this.#catchUp();
        const group = this.#groups.get(name) ?? await this.#load(name);
        group.checkSize();
        const client = connect();
        group.add(client);
        client.ended.then(() => {
          group.clients.delete(client);
          if (group.clients.size === 0) this.#mutex.run(() => this.#dropUnusedGroups());
        });
        this.#following ??= this.#follow();
        return client;
      } catch (error) {
        this.#dropUnusedGroups();
        throw error;
      }
    });
  }

  /**
   * Commits land while the pages are read, so some items are newer than others. Each of those commits is in the journal
   * after `#offset`, and catching up gives every item that it touched its last value.
   */
  async #load(name: string): Promise<GroupView> {
    const { store } = this.context, group = new GroupView(this.stream, name);
    if (this.#groups.size === 0) this.#offset = (await store.bounds(this.#journal)).end;
    for await (const items of itemsOf(store, this.stream, name)) {
      group.apply(items);
      group.checkSize();
    }
    this.#groups.set(name, group);
    await this.#catchUp();
    return group;
  }

  async #catchUp(): Promise<void> {
    const { store } = this.context, { end } = await store.bounds(this.#journal);
    while (this.#offset < end) {
      const { offset, entries } = await store.read(this.#journal, this.#offset, PAGE);
      if (offset > this.#offset) throw new SoharaError("this server has fallen too far behind the changes");
      this.#offset += entries.length;
      for (const [name, changes] of Map.groupBy(entries.map(changeIn), ({ group }) => group)) {
        this.#groups.get(name)?.apply(changes);
      }
    }
  }

  #follow(): AbortController {
    const controller = new AbortController(), { signal } = controller, { store, log } = this.context;
    const tail = async () => {
      while (true) {
        await store.wait(this.#journal, this.#offset, signal);
        await this.#mutex.run(() => signal.aborted ? undefined : this.#catchUp());
      }
    };
    tail().catch((error) =>
      this.#mutex.run(() => {
        if (signal.aborted) return;
        log("warn", `the clients of the stream "${this.stream}" are dropped, to connect again: ${messageOf(error)}`);
        for (const group of this.#groups.values()) group.end(TRY_AGAIN, "changes were missed");
        this.#groups.clear();
        this.#dropUnusedGroups();
      })
    );
    return controller;
  }

  #dropUnusedGroups(): void {
    for (const [name, { clients }] of this.#groups) if (clients.size === 0) this.#groups.delete(name);
    if (this.#groups.size > 0) return;
    this.#following?.abort();
    this.#following = undefined;
  }
}
