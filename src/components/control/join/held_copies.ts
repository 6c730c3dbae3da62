import type { StepState } from "../../../contracts/state.ts";
import type { Provenance } from "../../../data/lineage.ts";

/** A stored count has this before the JSON of its input, run, source and position. */
const PREFIX = "held ";

/** The counts for one input, run and source, by position. The items of a split count as their record. */
interface Series {
  input: number;
  run: string;
  source: string;
  counts: Map<Provenance["position"], number>;
}

/** Counts the copies that each branch has in the store. The counts are saved with the groups that wait for them. */
export class HeldCopies {
  readonly #series = new Map<string, Series>();
  /** By input: the series that was last asked for. */
  #recent: Series[] = [];
  #writesState = false;

  /** `run` is that of records which name none. */
  constructor(readonly state: StepState, readonly run: string) {}

  restore(): void {
    for (const [key, count] of [...this.state.values]) {
      if (!key.startsWith(PREFIX)) continue;
      const [input, run, source, position] = JSON.parse(key.slice(PREFIX.length));
      const series = this.#seriesOf(input, { run: run ?? this.run, source });
      series.counts.set(position, Number(count));
      if (run !== null) continue;
      // A server of release 0.1.0 left out its run.
      this.state.delete(key);
      this.state.set(keyOf(series, position), count);
    }
  }

  /** From now on each change also goes to the step's state. */
  save(): void {
    this.#writesState = true;
  }

  get isEmpty(): boolean {
    return this.#series.size === 0;
  }

  note(input: number, records: readonly Provenance[], change: number): void {
    for (const record of records) {
      const series = this.#seriesOf(input, record);
      this.#set(series, record.position, (series.counts.get(record.position) ?? 0) + change);
    }
  }

  has(input: number, record: Provenance): boolean {
    return this.#seriesOf(input, record).counts.has(record.position);
  }

  /** For when no branch holds anything. Counts may be left over: a record can leave the store without passing its step. */
  clear(): void {
    for (const series of this.#series.values()) {
      for (const position of series.counts.keys()) this.#set(series, position, 0);
    }
    this.#series.clear();
    this.#recent = [];
  }

  #set(series: Series, position: Provenance["position"], count: number): void {
    if (count > 0) series.counts.set(position, count);
    else series.counts.delete(position);
    if (!this.#writesState) return;
    if (count > 0) this.state.set(keyOf(series, position), count);
    else this.state.delete(keyOf(series, position));
  }

  #seriesOf(input: number, { run = this.run, source }: Pick<Provenance, "run" | "source">): Series {
    const recent = this.#recent[input];
    if (recent?.source === source && recent.run === run) return recent;
    const series = this.#series.getOrInsert(`${input} ${run} ${source}`, { input, run, source, counts: new Map() });
    return this.#recent[input] = series;
  }
}

function keyOf({ input, run, source }: Series, position: Provenance["position"]): string {
  return PREFIX + JSON.stringify([input, run, source, position]);
}
