import { fromBytes, toBytes } from "../core/codec.ts";
import type { Stored } from "../core/envelope.ts";
import type { Draft } from "../core/outgoing.ts";
import type { Key, Lease } from "../core/store.ts";
import { transact } from "./draft.ts";
import { RECORDS_PER_WRITE } from "./pending.ts";
import type { Shelves } from "./shelves.ts";

/**
 * Dead letters that a checkpointed run stores ahead of the commit which covers them. No commit can pass while a step such
 * as `sort` is giving its records, and those that fail behind it would otherwise all wait in memory.
 *
 * A log lists their ids. The next commit clears it. If the run stops before that, it will fail the same records again,
 * so recovery removes the letters that the log lists.
 */
export class UncommittedLetters {
  readonly #log: Key;
  #isEmpty = true;

  constructor(readonly shelves: Shelves, readonly lease: Lease | undefined) {
    this.#log = [...shelves.keys.checkpoint("run"), "dead"];
  }

  async add(letters: Stored[]): Promise<void> {
    for (let at = 0; at < letters.length; at += RECORDS_PER_WRITE) {
      const part = letters.slice(at, at + RECORDS_PER_WRITE);
      this.#isEmpty = false;
      await transact(this.shelves.store, this.lease, (draft) => {
        for (const letter of part) this.shelves.put(draft, "dead", letter);
        draft.append(this.#log, [toBytes(part.map(({ id }) => id))]);
      });
    }
  }

  /** Has the letters stay if this draft is committed. */
  confirm(draft: Draft): void {
    if (!this.#isEmpty) draft.trim(this.#log, Number.MAX_SAFE_INTEGER);
  }

  async rollBack(): Promise<void> {
    const { shelves, lease } = this;
    while (true) {
      const { offset, entries: [ids] } = await shelves.store.read(this.#log, 0, 1);
      if (!ids) return;
      const letters = await shelves.find("dead", fromBytes<string[]>(ids));
      await transact(shelves.store, lease, (draft) => {
        for (const letter of letters) shelves.remove(draft, "dead", letter);
        draft.trim(this.#log, offset + 1);
      });
    }
  }
}
