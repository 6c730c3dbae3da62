import type { Batch } from "../../data/batch.ts";
import { gather } from "../../data/gather.ts";
import { type Lineage, type Provenance, recordId } from "../../data/lineage.ts";
import type { Fields } from "../../data/value.ts";
import { pack } from "../../formats/packed/pack.ts";
import { unpack } from "../../formats/packed/unpack.ts";

// A record in a loop's body carries its round in its metadata, as `rounds.<id of the loop>`. So it still knows the
// round when it was parked in the body and comes back days later.
const ROUNDS = "rounds";

function roundsOf({ metadata }: Provenance): Fields | undefined {
  const rounds = metadata?.get(ROUNDS);
  return rounds instanceof Map ? rounds : undefined;
}

/** `undefined` takes the record out of the loop. */
export function withRound(provenance: Provenance, loop: string, round: number | undefined): Provenance {
  const rounds = new Map(roundsOf(provenance)), metadata = new Map(provenance.metadata);
  if (round === undefined) rounds.delete(loop);
  else rounds.set(loop, round);
  if (rounds.size > 0) metadata.set(ROUNDS, rounds);
  else metadata.delete(ROUNDS);
  return { ...provenance, metadata: metadata.size > 0 ? metadata : undefined };
}

/** Behind every record that entered with the batch. */
const LAST = 2 ** 31 - 1;

/** Records between two rounds of a loop. */
export class Cohort {
  /** By row, `rounds` has how many the record has been through, and `places` its place in the input. */
  constructor(readonly loop: string, readonly batch: Batch, readonly rounds: Int32Array, readonly places: Int32Array) {}

  static entering(loop: string, batch: Batch): Cohort {
    const rounds = new Int32Array(batch.backing.rowCount);
    return new Cohort(loop, batch, rounds, rounds.map((_, row) => row));
  }

  /** Records that the body held, and now hands back outside any round. */
  static returning(loop: string, batch: Batch): Cohort {
    const cohort = Cohort.entering(loop, batch.withLineage(withoutRound(batch.lineage, loop)));
    for (const row of batch.rows) cohort.rounds[row] = Number(roundsOf(batch.lineage(row))?.get(loop) ?? 0);
    return cohort;
  }

  /** All records in the order of their places. There is at least one cohort. */
  static union(cohorts: readonly Cohort[]): Cohort {
    const [first] = cohorts, { rows: firstRows } = first.batch;
    const isInOrder = () => firstRows.every((row, i) => i === 0 || first.places[firstRows[i - 1]] <= first.places[row]);
    if (cohorts.length === 1 && isInOrder()) return first;
    const size = cohorts.reduce((sum, { batch }) => sum + batch.size, 0);
    const [parts, rows, rounds, places] = Array.from({ length: 4 }, () => new Int32Array(size));
    let at = 0;
    cohorts.forEach((cohort, part) => {
      for (const row of cohort.batch.rows) {
        parts[at] = part;
        rows[at] = row;
        rounds[at] = cohort.rounds[row];
        places[at++] = cohort.places[row];
      }
    });
    // An array's sort is stable, and quick on stretches that are in order already.
    const order = Int32Array.from(Array.from(rows.keys()).sort((a, b) => places[a] - places[b]));
    const ordered = (numbers: Int32Array) => order.map((index) => numbers[index]);
    const batch = gather(cohorts.map(({ batch }) => batch), ordered(rows), ordered(parts));
    return new Cohort(first.loop, batch, ordered(rounds), ordered(places));
  }

  /** `batch` has the same row numbers. */
  with(batch: Batch): Cohort {
    return new Cohort(this.loop, batch, this.rounds, this.places);
  }

  /** The same records with none of the layers that each round has laid over them. */
  flattened(): Cohort {
    const { batch, loop } = this, compact = (numbers: Int32Array) => batch.rows.map((row) => numbers[row]);
    return new Cohort(loop, unpack(pack(batch)), compact(this.rounds), compact(this.places));
  }

  /** Takes the records through one round. `body` gives what came back, which need not be one record for each. */
  async advanced(body: (batch: Batch) => Promise<Batch[]>): Promise<Cohort | undefined> {
    const { loop, batch, places } = this, rounds = this.rounds.map((round) => round + 1);
    const lineage: Lineage = (row) => withRound(batch.lineage(row), loop, rounds[row]);
    const results = (await body(batch.withLineage(lineage))).filter(({ size }) => size > 0);
    let rowsById: Map<string, number> | undefined;
    const cohorts = results.map((result) => {
      if (result.lineage === lineage) return new Cohort(loop, result.withLineage(batch.lineage), rounds, places);
      rowsById ??= new Map(Array.from(batch.rows, (row) => [recordId(batch.lineage(row)), row]));
      const cohort = Cohort.entering(loop, result.withLineage(withoutRound(result.lineage, loop)));
      for (const row of result.rows) {
        const provenance = result.lineage(row), parent = ancestorAmong(rowsById, provenance);
        cohort.places[row] = parent === undefined ? LAST : places[parent];
        cohort.rounds[row] = Number(roundsOf(provenance)?.get(loop) ?? rounds[batch.rows[0]]);
      }
      return cohort;
    });
    return cohorts.length > 0 ? Cohort.union(cohorts) : undefined;
  }
}

function withoutRound(lineage: Lineage, loop: string): Lineage {
  return (row) => withRound(lineage(row), loop, undefined);
}

/** The row of the record itself, or of the one that it was split from. */
function ancestorAmong(rowsById: Map<string, number>, provenance: Provenance): number | undefined {
  const { path = [] } = provenance;
  for (let length = path.length; length >= 0; length--) {
    const row = rowsById.get(recordId({ ...provenance, path: path.slice(0, length) }));
    if (row !== undefined) return row;
  }
}
