import { eventOf, type Provenance } from "../data/lineage.ts";
import { ancestorsOf, type Node } from "./node.ts";

/**
 * The events that a gate behind `incremental` has stored, oldest first. A later sync may have newer versions of the same
 * rows, so it waits for the earlier ones of its bookmark.
 */
export class SyncQueue {
  /** The bookmarks of each event. It is whole only once `isLoaded`. */
  readonly events: Map<string, Set<string>> = new Map();
  isLoaded = false;
  /** The steps that fetch rows, and those before them. */
  readonly fetching: Set<Node>;
  readonly #hasKeys: boolean;

  constructor(readonly node: Node, syncs: Node[]) {
    this.fetching = new Set(syncs.flatMap((sync) => [...ancestorsOf(sync)]));
    this.#hasKeys = syncs.some(({ can }) => can.changes!.hasKeys);
  }

  get isEmpty(): boolean {
    return this.isLoaded ? this.events.size === 0 : this.node.storedCount === 0;
  }

  add(record: Provenance): void {
    const bookmarks = this.events.getOrInsertComputed(eventOf(record)!, () => new Set()),
      own = this.#bookmarkOf(record);
    if (own !== undefined) bookmarks.add(own);
  }

  /** Gives a test for the records that must wait behind those which are stored. */
  holdsUp(): (record: Provenance) => boolean {
    const held = new Set<string | undefined>(this.events.values().flatMap((bookmarks) => bookmarks));
    return (record) => !this.isLoaded || held.has(this.#bookmarkOf(record));
  }

  /** Whether a later event waits for this one. */
  hasFollower(event: string): boolean {
    const own = this.events.get(event)!;
    return this.events.entries().some(([other, bookmarks]) => other !== event && !own.isDisjointFrom(bookmarks));
  }

  /** What a step has made of the rows of several keys belongs to none of them. */
  #bookmarkOf({ bookmark }: Provenance): string | undefined {
    return this.#hasKeys ? bookmark : "";
  }
}
