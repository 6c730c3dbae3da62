import { Batch, firstRows } from "../../data/batch.ts";
import { gather } from "../../data/gather.ts";
import type { Keys } from "../../data/key_table.ts";
import type { Provenance } from "../../data/lineage.ts";
import { mergeCopies } from "./merge_copies.ts";
import { lineageOf } from "./merge_metadata.ts";

/** How many branches a join has, and from how many of them it needs a record's copy. */
export interface Quorum {
  inputs: number;
  needed: number;
}

export interface Arrival {
  input: number;
  batch: Batch;
  /** In a join with `on`. */
  keys?: { all: Keys; isNull(row: number): boolean };
}

/** Renumbering costs as much as the whole window, so a few stragglers are better looked up. */
const SPARSEST = 16;

/** The copies of one batch that left the fork. They have its row numbers, so nothing is looked up. */
export class JoinWindow {
  /** Parts of one backing, as a `switch` or a `throttle` gives them. */
  readonly origins: Batch[] = [];
  readonly arrivals: Arrival[] = [];
  /** Some record has come through two branches. */
  hasTwins = false;
  /** By row: whether the merged record has left. */
  readonly isEmitted: Uint8Array;
  /** By row: whether the record left the fork, and has not been given up. */
  readonly isWanted: Uint8Array;
  /** By input and row. */
  readonly #hasArrived: Uint8Array[];
  /** By input: the copies that came before their record had enough. */
  readonly #counted: Batch[][];
  readonly #copyCounts: Int32Array;
  #keyHashes?: Int32Array;
  #hasNews = false;

  constructor(origin: Batch, readonly quorum: Quorum) {
    const { rowCount } = origin.backing;
    this.isWanted = new Uint8Array(rowCount);
    this.isEmitted = new Uint8Array(rowCount);
    this.#hasArrived = Array.from({ length: quorum.inputs }, () => new Uint8Array(rowCount));
    this.#counted = this.#hasArrived.map(() => []);
    this.#copyCounts = new Int32Array(rowCount);
    this.addOrigin(origin);
  }

  /** Takes more of what left the fork, if that is other rows of the same backing. */
  addOrigin(origin: Batch): boolean {
    const { rows, backing } = origin, { isWanted } = this;
    if (backing !== (this.origins[0] ?? origin).backing) return false;
    for (let i = 0; i < rows.length; i++) if (isWanted[rows[i]]) return false;
    for (let i = 0; i < rows.length; i++) isWanted[rows[i]] = 1;
    this.origins.push(origin);
    return true;
  }

  /** Takes a branch's copies, if they are of these records, are new from it, and agree with the others on `on`. */
  add(arrival: Arrival): boolean {
    const batch = arrival.batch.lineage === this.origins[0].lineage ? arrival.batch : this.#renumbered(arrival.batch);
    return !!batch && this.addNumbered({ ...arrival, batch });
  }

  /** `add` for copies that have this window's row numbers. */
  addNumbered({ input, batch, keys }: Arrival): boolean {
    const { rows } = batch, hasArrived = this.#hasArrived[input], counts = this.#copyCounts;
    const { inputs, needed } = this.quorum;
    for (let i = 0; i < rows.length; i++) if (hasArrived[rows[i]] || !this.isWanted[rows[i]]) return false;
    if (keys && !this.#agrees(rows, keys.all.hashes)) return false;
    for (let i = 0; i < rows.length; i++) {
      hasArrived[rows[i]] = 1;
      if (counts[rows[i]]++ > 0) this.hasTwins = true;
    }
    this.arrivals.push({ input, batch, keys });
    this.#counted[input].push(needed === inputs ? batch : batch.where((row) => counts[row] <= needed));
    return this.#hasNews = true;
  }

  hasArrived(input: number, row: number): boolean {
    return this.#hasArrived[input][row] === 1;
  }

  wantedRows(): Int32Array {
    return rowsWith(this.isWanted);
  }

  /** These records as they left the fork, in whichever of the origins. */
  originOf(rows: Int32Array): Batch {
    const [first] = this.origins;
    return new Batch({ ...first.backing, column: (name) => first.column(name) }, rows);
  }

  /** Gives their old row numbers to copies that lost them but kept their order, as those from a script do. */
  #renumbered(batch: Batch): Batch | undefined {
    const { lineage, backing: { rowCount } } = this.origins[0];
    if (batch.size * SPARSEST < rowCount) return undefined;
    const rows = new Int32Array(batch.size), sources = new Int32Array(rowCount);
    for (let i = 0, row = 0; i < batch.size; i++, row++) {
      const wanted = batch.lineage(batch.rows[i]);
      for (;; row++) {
        if (row === rowCount) return undefined;
        if (!this.isWanted[row]) continue;
        const candidate = lineage(row);
        if (candidate.position > wanted.position) return undefined;
        if (isSameRecord(candidate, wanted)) break;
      }
      sources[rows[i] = row] = batch.rows[i];
    }
    return gather([batch], sources).select(rows);
  }

  #agrees(rows: Int32Array, hashes: Int32Array): boolean {
    const known = this.#keyHashes ??= new Int32Array(this.#copyCounts.length);
    return rows.every((row, i) =>
      this.#copyCounts[row] > 0 ? known[row] === hashes[i] : (known[row] = hashes[i], true)
    );
  }

  /** The records that have come to have enough copies since the last call. */
  takeMerged(): Batch | undefined {
    if (!this.#hasNews) return undefined;
    this.#hasNews = false;
    const { inputs, needed } = this.quorum, counts = this.#copyCounts, { isEmitted } = this, [origin] = this.origins;
    const isDue = new Uint8Array(counts.length);
    for (let row = 0; row < counts.length; row++) {
      if (counts[row] >= needed && !isEmitted[row]) isDue[row] = isEmitted[row] = 1;
    }
    const rows = rowsWith(isDue);
    const layers = this.#counted.flat().map((batch) => batch.select(rowsWith(isDue, batch.rows)));
    const isUniform = needed === inputs &&
      this.#counted.every((batches) => new Set(batches.map(({ backing }) => backing.shapes[0])).size === 1);
    return mergeCopies({
      rowCount: counts.length,
      rows,
      layers,
      origin,
      lineage: lineageOf(origin, layers),
      isUniform,
    });
  }

  /** Gives up the records for which no copy is to be waited for, and says how many of those had too few. */
  keepOnly(mayCome: (input: number, record: Provenance) => boolean): number {
    const { inputs, needed } = this.quorum;
    let abandoned = 0;
    for (const { rows, lineage } of this.origins) {
      for (const row of rows) {
        const count = this.#copyCounts[row], record = lineage(row);
        let expected = 0;
        for (let input = 0; input < inputs; input++) {
          if (!this.#hasArrived[input][row] && mayCome(input, record)) expected++;
        }
        if (expected > 0 && count + expected >= needed) continue;
        this.isWanted[row] = 0;
        if (count > 0 && count < needed) abandoned++;
      }
    }
    return abandoned;
  }

  /** Whether all copies have come from those inputs that could still give some. */
  isFinal(mayGive: readonly boolean[]): boolean {
    const total = (batches: Batch[]) => batches.reduce((sum, { size }) => sum + size, 0);
    const given = (input: number) => total(this.arrivals.flatMap((each) => each.input === input ? [each.batch] : []));
    return mayGive.every((may, input) => !may || given(input) >= total(this.origins));
  }

  /** How many records have some copies, but too few. */
  get incompleteCount(): number {
    const counts = this.#copyCounts;
    let count = 0;
    for (let row = 0; row < counts.length; row++) {
      if (this.isWanted[row] && counts[row] > 0 && counts[row] < this.quorum.needed) count++;
    }
    return count;
  }
}

/** Those of the rows whose flag is 1, in an array that takes no more room than they need. */
function rowsWith(flags: Uint8Array, rows: Int32Array = firstRows(flags.length)): Int32Array {
  let count = 0;
  for (let i = 0; i < rows.length; i++) count += flags[rows[i]];
  if (count === rows.length) return rows;
  const kept = new Int32Array(count);
  // Without a branch, which the processor could not foresee.
  for (let i = 0, at = 0; at < count; i++) at += flags[kept[at] = rows[i]];
  return kept;
}

function isSameRecord(a: Provenance, b: Provenance): boolean {
  return a.position === b.position && a.source === b.source && a.run === b.run && a.path?.join() === b.path?.join();
}
