// Where a step's bookmarks are kept.
//
// The store has two entries for each, which one commit writes. One is shared state with just the value, for people to
// read, set and delete. The other has the rest, and counts only while the two agree.
//
// What a scan has given since is in the step's state, so a checkpoint has it together with those records. `acknowledge`
// moves it to the store once the sinks have committed, unless the entries have changed meanwhile. So doing that again
// after a crash does nothing, and a reset is never undone.

import type { StepContext } from "../../contracts/context.ts";
import { ConflictError, type Key } from "../../contracts/store.ts";
import { decodeValue, encodeValueAsText, fromBytes, toBytes } from "../../data/codec.ts";
import { toJson } from "../../data/json_write.ts";
import { BOOKMARKS, silentWrite, stateKeyOf, storedValueOf } from "../../messaging/shared_state.ts";
import { RecordError } from "../../util/errors.ts";
import { Mutex } from "../../util/mutex.ts";
import { differenceOf, type Origin } from "./origin.ts";
import { type Point, pointOf } from "./point.ts";
import type { Bookmark } from "./scan.ts";
import { Seen, type StoredSeen } from "./seen.ts";

/** A bookmark that has been taken from the store. */
export interface Draft extends Bookmark {
  /** Its key in shared state. */
  readonly name: string;
  /** The backfill that it has been set back for. */
  backfill?: string;
  origin: Origin;
  /** The versions of the entries that it builds on. Drafts that follow one another share the list. */
  readonly base: (number | null)[];
  /** A scan is adding to it. */
  isOpen: boolean;
}

/** The stored form. Values are in the codec's text. */
interface StoredBookmark {
  value: string;
  since: string;
  backfill?: string;
  origin: Origin;
  seen: StoredSeen;
}

/** The first blob of a draft in the step's state. Each later one has only `name` and more of `seen`. */
type SavedDraft = StoredBookmark & Pick<Draft, "name" | "base">;

export class Bookmarks {
  /** By name, those that are ahead of the store. */
  readonly #drafts = new Map<string, Draft>();
  /** By name: the list that the state has, how many of its rows, and in which blobs. */
  readonly #saved = new Map<string, { seen: Seen; size: number; blobs: string[] }>();
  readonly #mutex = new Mutex();

  /** Whoever commits holds the flow's lease, so no two processes sync at once. */
  constructor(readonly context: StepContext, readonly origin: Origin, readonly isServed: boolean) {
    const blobs = [...context.state.takeBlobs()].sort(([a], [b]) => parseInt(a) - parseInt(b));
    for (const [blob, bytes] of blobs) {
      const saved = fromBytes<SavedDraft>(bytes), { name, base } = saved;
      if (base) this.#drafts.set(name, { ...decoded(saved), name, base, isOpen: false });
      const { seen } = this.#drafts.get(name)!, noted = this.#saved.getOrInsert(name, { seen, size: 0, blobs: [] });
      noted.size = (base ? seen : seen.addEncoded(saved.seen)).size;
      noted.blobs.push(blob);
    }
  }

  get areAhead(): boolean {
    return this.#drafts.size > 0;
  }

  /** A copy of the bookmark as it stands, which counts from when it is given to `keep`. */
  take(key: string | undefined): Promise<Draft> {
    const { plan, step } = this.context, name = [plan.name, step.id, ...key === undefined ? [] : [key]].join("/");
    return this.#mutex.run(async () => {
      const store = await this.context.store.open(), { origin } = this;
      const entries = await store.getMany(keysOf(name)), [shown, rest] = entries;
      const base = entries.map((entry) => entry?.version ?? null), draft = this.#drafts.get(name);
      if (draft && String(draft.base) === String(base)) {
        this.#refuseOther(draft);
        return { ...draft, seen: draft.seen.where(() => true), isOpen: true };
      }
      this.#drafts.delete(name);
      const value = shown && storedValueOf(shown.value), stored = rest && fromBytes<StoredBookmark>(rest.value);
      const isKept = stored && value !== undefined && encodeValueAsText(value) === stored.value;
      const point = pointOf(value ?? null), set = { value: point, since: point, seen: new Seen() };
      const taken = { origin, ...isKept ? decoded(stored) : set, name, base, isOpen: true };
      // To set the value that it has is to say that it still holds.
      if (isKept && base[0] === base[1]) this.#refuseOther(taken);
      return { ...taken, origin };
    });
  }

  /** The draft has changed, and the records that it stands for are in the pipeline. */
  keep(draft: Draft): void {
    this.#drafts.set(draft.name, draft);
  }

  /** While a scan only adds rows, a checkpoint costs just those. */
  save(): void {
    const { state } = this.context;
    for (const [name, { seen, blobs }] of this.#saved) {
      if (this.#drafts.get(name)?.seen === seen) continue;
      for (const blob of blobs) state.setBlob(blob, null);
      this.#saved.delete(name);
    }
    for (const [name, draft] of this.#drafts) {
      const { seen, base } = draft, saved = this.#saved.getOrInsert(name, { seen, size: 0, blobs: [] });
      const isFirst = saved.blobs.length === 0, blob = `${saved.blobs.length} ${name}`;
      if (!isFirst && saved.size === seen.size) continue;
      const part = isFirst ? { ...encoded(draft), base } : { seen: seen.encode(saved.size) };
      state.setBlob(blob, toBytes({ ...part, name }));
      saved.blobs.push(blob);
      saved.size = seen.size;
    }
  }

  /** The records of all drafts are committed. A server leaves an open one in its state, as it will soon have grown. */
  acknowledge(): Promise<void> {
    return this.#mutex.run(async () => {
      const due = [...this.#drafts.values()].filter(({ isOpen }) => !isOpen || !this.isServed);
      await Promise.all(due.map((draft) => this.#store(draft)));
    });
  }

  async #store(draft: Draft): Promise<void> {
    const { name, base, value } = draft, keys = keysOf(name), store = await this.context.store.open();
    try {
      const { version } = await store.commit({
        checks: keys.map((key, index) => ({ key, version: base[index] })),
        writes: [
          silentWrite({ scope: BOOKMARKS, key: name, value: value?.value ?? null }),
          { key: keys[1], value: toBytes(encoded(draft)) },
        ],
      });
      base.fill(version);
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
    }
    this.#drafts.delete(name);
  }

  #refuseOther({ name, value, origin }: Draft): void {
    const difference = differenceOf(origin, this.origin);
    if (!difference) return;
    const command = `sohara state FLOW ${BOOKMARKS} ${name}`;
    throw new RecordError(
      `the bookmark may be of other rows, as ${difference}. To read from the start: \`${command} --delete\`. ` +
        `To go on from it: \`${command} --set '${toJson(value?.value ?? null)}'\`. ` +
        "For a bookmark of its own, give `incremental` a `key`",
    );
  }
}

function keysOf(name: string): [shown: Key, rest: Key] {
  return [stateKeyOf({ scope: BOOKMARKS, key: name }), ["bookmark", name]];
}

function encoded({ value, since, backfill, origin, seen }: Draft): StoredBookmark {
  const text = (point?: Point) => encodeValueAsText(point?.value ?? null);
  return { value: text(value), since: text(since), backfill, origin, seen: seen.encode() };
}

function decoded({ value, since, backfill, origin, seen }: StoredBookmark): Omit<Draft, "name" | "base" | "isOpen"> {
  const point = (text: string) => pointOf(decodeValue(new TextEncoder().encode(text)));
  return { value: point(value), since: point(since), backfill, origin, seen: new Seen().addEncoded(seen) };
}
