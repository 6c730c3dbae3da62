import { type Batch, BATCH_ROWS } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { type Provenance, recordId } from "../../data/lineage.ts";
import type { StepState } from "../../contracts/state.ts";
import type { Holding } from "../../contracts/capabilities.ts";
import { decodeGroup, encodeGroup, freeze, type Group, mergeGroups, sizeOf } from "./join_group.ts";
import { HeldCopies } from "./join_held.ts";
import type { Arrival, JoinWindow, Quorum } from "./join_window.ts";
import { learnt } from "./merge_metadata.ts";

/** The groups of one key, oldest first. A branch's nth copy with that key joins the nth group. */
interface Queue {
  groups: (Group | undefined)[];
  /** By input: the groups before this one have its copy, or are gone. */
  next: number[];
  open: number;
}

/** Gathers copies by key: for branches that renumber rows or hold them for long, and for a join with `on`. */
export class JoinGroups {
  size = 0;
  /** About how much memory the groups take that outlived a barrier. */
  byteSize = 0;
  /** With `on`: some record has come through two branches. */
  hasTwins = false;
  readonly held: HeldCopies;
  readonly #queues = new Map<string, Queue>();
  /** Made or added to since the last barrier. */
  readonly #touched = new Set<Group>();
  /** Changed or closed since the last commit. */
  readonly #unsaved = new Set<Group>();
  #nextNumber = 0;
  #mightGive: readonly boolean[] = [];
  /** How many of the groups may be waiting for a copy that is no longer held. */
  #doubts = 0;
  readonly #state: StepState;
  /** Groups may outlive a run, and the next gives its records the same ids. Those of a server never repeat. */
  readonly #run?: string;

  constructor(readonly quorum: Quorum, { state, host, runId }: StepContext) {
    this.#state = state;
    if (state.isDurable && host.mode === "run") this.#run = runId;
    this.held = new HeldCopies(state, this.#run);
  }

  noteHeld(input: number, records: readonly Provenance[], change: number): void {
    this.held.note(input, records, change);
    if (change < 0) this.#doubts += records.length;
  }

  /** Has the next `settle` look at every group. */
  doubtAll(): void {
    this.#doubts = Infinity;
  }

  restore(): void {
    this.held.restore();
    const groups = Array.from(this.#state.takeBlobs(), ([name, bytes]) => decodeGroup(name, bytes));
    for (const group of groups.sort((a, b) => a.number - b.number)) {
      this.#enqueue(group);
      this.byteSize += group.byteSize;
      this.#nextNumber = group.number + 1;
    }
    this.#mightGive = new Array(this.quorum.inputs + 1).fill(true);
  }

  /** The records as they left the fork are needed only if a second copy of one may yet come. */
  addWindow({ origins, arrivals, isEmitted, isWanted }: JoinWindow, mayGetTwins: boolean): void {
    const first = this.#nextNumber;
    this.#nextNumber += isWanted.length;
    for (const batch of mayGetTwins ? origins : []) {
      for (const row of batch.rows) {
        if (!isWanted[row]) continue;
        const provenance = batch.lineage(row), group = this.#create(this.#idOf(provenance), provenance, first + row);
        group.origin = { batch, row };
        group.isEmitted = isEmitted[row] === 1;
      }
    }
    for (const arrival of arrivals) this.addCopies(arrival, isWanted, mayGetTwins ? undefined : first);
  }

  /** `isWanted` picks among the rows. `first` numbers the groups by row, for copies that have no origin here. */
  addCopies({ input, batch, keys }: Arrival, isWanted?: Uint8Array, first?: number): void {
    // One character for each byte. A key ends in 0xff, so it differs from the record id that stands in for a null one.
    const { view, bounds } = keys?.all ?? {};
    const text = view &&
      new TextDecoder("latin1").decode(new Uint8Array(view.buffer, view.byteOffset, bounds![batch.size]));
    batch.rows.forEach((row, index) => {
      if (isWanted?.[row] === 0) return;
      const provenance = batch.lineage(row), isById = !keys || keys.isNull(row);
      const key = isById ? this.#idOf(provenance) : text!.slice(bounds![index], bounds![index + 1]);
      const group = this.#lacking(key, input) ??
        this.#create(key, provenance, first === undefined ? this.#nextNumber++ : first + row);
      if (!isById) this.#relate(group, input, provenance, first === undefined);
      group.copies[input] = group.isEmitted || group.count >= this.quorum.needed ? null : { batch, row };
      group.count++;
      group.learnt = learnt(group.provenance, provenance, group.learnt);
      this.#touched.add(group);
    });
  }

  /**
   * Gives the merged records that have enough copies, in the order in which they left the fork, and how many never
   * will. `prospects` says by input what may yet come for the groups that are here.
   */
  settle(prospects: readonly Holding[], mayGiveOrigins: boolean): { merged: Batch[]; abandoned: number } {
    const { needed } = this.quorum, mayGive = [...prospects.map((holding) => holding !== "none"), mayGiveOrigins];
    const hasLostAnInput = this.#mightGive.some((might, input) => might && !mayGive[input]);
    this.#mightGive = mayGive;
    // Looking at every group is worth it once a fair share of them may be freed.
    const isVague = prospects.includes("any"), sweeps = hasLostAnInput || (!isVague && 4 * this.#doubts >= this.size);
    if (sweeps) this.#doubts = 0;
    const groups = sweeps ? this.#all() : [...this.#touched].filter((group) => !group.isClosed);
    const due = groups.filter(({ isEmitted, count }) => !isEmitted && count >= needed).sort((a, b) =>
      a.number - b.number
    );
    const merged: Batch[] = [];
    for (let start = 0; start < due.length; start += BATCH_ROWS) {
      merged.push(mergeGroups(due.slice(start, start + BATCH_ROWS), this.quorum));
    }
    for (const group of due) group.isEmitted = true;

    let abandoned = 0;
    for (const group of groups) {
      let expected = 0;
      for (let input = 0; input < prospects.length; input++) {
        if (group.copies[input] === undefined && this.held.mayCome(input, prospects[input], group.provenance)) {
          expected++;
        }
      }
      const isLive = group.isEmitted ? expected > 0 : group.count + expected >= needed;
      if (isLive && (group.count > 0 || mayGiveOrigins)) {
        if (this.#touched.has(group)) this.#keep(group);
        if (isVague) this.#doubts++;
        continue;
      }
      if (!group.isEmitted && group.count > 0) abandoned++;
      this.#close(group);
    }
    this.#touched.clear();
    if (!mayGiveOrigins) this.held.clear();
    return { merged, abandoned };
  }

  save(): void {
    for (const group of this.#touched) if (!group.isClosed) this.#keep(group);
    for (const group of this.#unsaved) {
      group.name ??= `${this.#run ?? ""}/${group.number}`;
      this.#state.setBlob(group.name, group.isClosed ? null : encodeGroup(group));
    }
    this.#unsaved.clear();
  }

  /** With `on`, a group has an origin only while its copies are of one record, and the id of its first branch's. */
  #relate(group: Group, input: number, provenance: Provenance, mayHaveOrigin: boolean): void {
    const origin = mayHaveOrigin ? this.#lacking(this.#idOf(provenance), input) : undefined;
    if (origin) this.#close(origin);
    if (group.count === 0 && origin) {
      const { provenance, number, name } = origin;
      Object.assign(group, { origin: origin.origin, provenance, number, name });
      this.#unsaved.delete(origin);
    } else if (!this.#isSame(group.provenance, provenance)) {
      group.origin = undefined;
      if (group.copies.findIndex((copy) => copy !== undefined) > input) {
        group.learnt = learnt(provenance, group.provenance, group.learnt);
        group.provenance = provenance;
      }
    } else if (group.count > 0) this.hasTwins = true;
  }

  #isSame(a: Provenance, b: Provenance): boolean {
    return a.position === b.position && this.#idOf(a) === this.#idOf(b);
  }

  #idOf(provenance: Provenance): string {
    return this.#run ? `${provenance.run ?? this.#run} ${recordId(provenance)}` : recordId(provenance);
  }

  #lacking(key: string, input: number): Group | undefined {
    const queue = this.#queues.get(key);
    if (!queue) return undefined;
    for (let index = queue.next[input] ?? 0; index < queue.groups.length; queue.next[input] = ++index) {
      const group = queue.groups[index];
      if (group && group.copies[input] === undefined) return group;
    }
  }

  #create(key: string, provenance: Provenance, number: number): Group {
    const group: Group = {
      number,
      key,
      provenance,
      learnt: undefined,
      origin: undefined,
      copies: new Array(this.quorum.inputs),
      count: 0,
      isEmitted: false,
      isClosed: false,
      name: undefined,
      place: 0,
      byteSize: 0,
    };
    this.#enqueue(group);
    this.#touched.add(group);
    return group;
  }

  #enqueue(group: Group): void {
    const queue = this.#queues.get(group.key);
    if (!queue) this.#queues.set(group.key, { groups: [group], next: [], open: 1 });
    else {
      group.place = queue.groups.push(group) - 1;
      queue.open++;
    }
    this.size++;
  }

  #keep(group: Group): void {
    freeze(group);
    if (this.#run) group.provenance = { ...group.provenance, run: group.provenance.run ?? this.#run };
    this.byteSize -= group.byteSize;
    this.byteSize += group.byteSize = sizeOf(group);
    if (this.#state.isDurable) this.#unsaved.add(group);
  }

  #close(group: Group): void {
    const queue = this.#queues.get(group.key)!;
    queue.groups[group.place] = undefined;
    if (--queue.open === 0) this.#queues.delete(group.key);
    group.isClosed = true;
    this.size--;
    this.byteSize -= group.byteSize;
    if (group.name) this.#unsaved.add(group);
    else this.#unsaved.delete(group);
  }

  #all(): Group[] {
    return [...this.#queues.values()].flatMap(({ groups }) => groups.filter((group) => group !== undefined));
  }
}
