import type { Provenance } from "../../core/lineage.ts";
import type { StepState } from "../../core/state.ts";
import type { Holding } from "../../core/step.ts";

const PREFIX = "held ";

/** Counts the copies that each branch is known to hold. The counts are stored with the groups that wait for them. */
export class HeldCopies {
  #mayHaveAny = true;

  /** `run` is that of records which name none, where it is part of an id. */
  constructor(readonly state: StepState, readonly run: string | undefined) {}

  note(input: number, provenances: readonly Provenance[], change: number): void {
    this.#mayHaveAny = true;
    for (const provenance of provenances) {
      const key = this.#keyOf(input, provenance), count = Number(this.state.get(key) ?? 0) + change;
      if (count > 0) this.state.set(key, count);
      else this.state.delete(key);
    }
  }

  /** Whether the branch may yet give its copy of the record. */
  mayCome(input: number, holding: Holding, provenance: Provenance): boolean {
    return holding === "named" ? this.state.get(this.#keyOf(input, provenance)) !== undefined : holding === "any";
  }

  /** For when no branch holds anything: a record can also leave the store without passing its step. */
  clear(): void {
    if (!this.#mayHaveAny) return;
    this.#mayHaveAny = false;
    for (const key of this.state.values.keys()) if (key.startsWith(PREFIX)) this.state.delete(key);
  }

  /** The items of a split count as their record, since `on` may pair them with it. */
  #keyOf(input: number, { run = this.run, source, position }: Provenance): string {
    return `${PREFIX}${input} ${this.run ? run : ""} ${source}:${position}`;
  }
}
