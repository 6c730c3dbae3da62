import type { StepState } from "../../contracts/state.ts";

/** Which rows of a table have had a match. Each commit stores those that had their first since the last. */
export class MatchFlags {
  #flags = new Uint8Array();
  /** Set before the table was whole again, in the run that is being resumed. */
  #restored: Uint8Array[] = [];
  /** Absent until the first checkpoint. */
  #unsaved?: number[];
  #blobCount = 0;

  constructor(readonly state: StepState) {}

  restore(): void {
    this.#restored = [...this.state.takeBlobs().values()];
    this.#blobCount = this.#restored.length;
  }

  /** The table is whole, with this many rows. */
  begin(size: number): void {
    this.#flags = new Uint8Array(size);
    for (const blob of this.#restored.splice(0)) {
      for (const row of new Int32Array(blob.slice().buffer)) this.#flags[row] = 1;
    }
  }

  has(row: number): boolean {
    return this.#flags[row] === 1;
  }

  /** It passes over `NO_ROW`. */
  addAll(rows: Int32Array): void {
    for (const row of rows) if (row >= 0) this.add(row);
  }

  add(row: number): void {
    if (!this.has(row)) this.#unsaved?.push(row);
    this.#flags[row] = 1;
  }

  save(): void {
    this.#unsaved ??= [...this.#flags.keys().filter((row) => this.has(row))];
    if (this.#unsaved.length === 0) return;
    this.state.setBlob(`matched/${this.#blobCount++}`, new Uint8Array(Int32Array.from(this.#unsaved).buffer));
    this.#unsaved = [];
  }

  clear(): void {
    this.#flags.fill(0);
    this.#unsaved &&= [];
    while (this.#blobCount > 0) this.state.setBlob(`matched/${--this.#blobCount}`, null);
  }
}
