import type { Provenance } from "../../data/lineage.ts";
import type { StepState } from "../../contracts/state.ts";
import type { Holding } from "../../contracts/capabilities.ts";

const PREFIX = "held ";

/** Of one branch, run and source: the count by position. The items of a split count as their record. */
interface Tally {
  input: number;
  run: string | null;
  source: string;
  counts: Map<Provenance["position"], number>;
}

/** Counts the copies that each branch is known to hold. The counts are stored with the groups that wait for them. */
export class HeldCopies {
  readonly #tallies = new Map<string, Tally>();
  /** By input: the tally that was last asked for. */
  #recent: Tally[] = [];

  /** `run` is that of records which name none, where it is part of an id. */
  constructor(readonly state: StepState, readonly run: string | undefined) {}

  restore(): void {
    for (const [key, count] of this.state.values) {
      if (!key.startsWith(PREFIX)) continue;
      const [input, run, source, position] = JSON.parse(key.slice(PREFIX.length));
      this.#tallyOf(input, { run, source }).counts.set(position, Number(count));
    }
  }

  note(input: number, provenances: readonly Provenance[], change: number): void {
    // Without a store only a sort can hold records, and it lets them all go at once, which `clear` follows.
    if (change < 0 && !this.state.isDurable) return;
    for (const provenance of provenances) {
      const tally = this.#tallyOf(input, provenance), { position } = provenance;
      this.#set(tally, position, (tally.counts.get(position) ?? 0) + change);
    }
  }

  /** Whether the branch may yet give its copy of the record. */
  mayCome(input: number, holding: Holding, provenance: Provenance): boolean {
    return holding === "named" ? this.#tallyOf(input, provenance).counts.has(provenance.position) : holding === "any";
  }

  /** For when nothing waits on the counts. They may be stale: a record can leave the store without passing its step. */
  clear(): void {
    for (const tally of this.state.isDurable ? this.#tallies.values() : []) {
      for (const position of tally.counts.keys()) this.#set(tally, position, 0);
    }
    this.#tallies.clear();
    this.#recent = [];
  }

  #set({ input, run, source, counts }: Tally, position: Provenance["position"], count: number): void {
    if (count > 0) counts.set(position, count);
    else counts.delete(position);
    if (!this.state.isDurable) return;
    const key = PREFIX + JSON.stringify([input, run, source, position]);
    if (count > 0) this.state.set(key, count);
    else this.state.delete(key);
  }

  #tallyOf(input: number, { run: own, source }: Pick<Provenance, "run" | "source">): Tally {
    const run = this.run ? own ?? this.run : null, recent = this.#recent[input];
    if (recent?.source === source && recent.run === run) return recent;
    const key = `${input} ${run} ${source}`;
    if (!this.#tallies.has(key)) this.#tallies.set(key, { input, run, source, counts: new Map() });
    return this.#recent[input] = this.#tallies.get(key)!;
  }
}
