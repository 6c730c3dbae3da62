import { fromBytes, toBytes } from "../data/codec.ts";
import { type Changeset, type Key, pagesOf, type Store } from "./store.ts";

/** A reader of a topic. */
export interface Group {
  name: string;
  /** The first message that it has not dealt with. */
  offset: number;
  interest?: string;
}

/**
 * A log of events that each of its groups reads at its own pace. It is trimmed as far as the slowest has come, so
 * without a group it keeps everything.
 */
export class Topic {
  /** `label` begins the positions of its messages. */
  constructor(readonly log: Key, readonly label: string) {}

  static named(name: string): Topic {
    return new Topic(["topic", name], name);
  }

  /** Flows name it, unlike the topics of changes, which get only what some group follows. */
  get isNamed(): boolean {
    return this.log[0] === "topic";
  }

  positionOf(offset: number): string {
    return `${this.label}@${offset}`;
  }

  /** Of its entry, and of the lease that competing consumers hold for each round. */
  groupKey(name: string): Key {
    return [...this.log, "group", name];
  }

  async groups(store: Store): Promise<Group[]> {
    const pages = await Array.fromAsync(pagesOf(store, [...this.log, "group"]));
    return pages.flat().map(({ value }) => this.groupIn(value));
  }

  groupIn(entry: Uint8Array): Group {
    return fromBytes(entry);
  }

  writeOf(group: Group): { key: Key; value: Uint8Array } {
    return { key: this.groupKey(group.name), value: toBytes(group) };
  }

  /** Moves a group on, and trims what all are then past. Offsets only grow, so it needs no check on the others. */
  async advance(store: Store, group: Group): Promise<Advance> {
    const others = (await this.groups(store)).filter(({ name }) => name !== group.name);
    const before = Math.min(...[group, ...others].map(({ offset }) => offset));
    return { writes: [this.writeOf(group)], trims: [{ log: this.log, before }] };
  }
}

/** The changes that move a reader's cursor. */
export type Advance = Required<Pick<Changeset, "writes" | "trims">>;
