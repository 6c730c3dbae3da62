import type { Batch } from "../../data/batch.ts";
import { gather } from "../../data/gather.ts";
import { type Lineage, type Provenance, recordId } from "../../data/lineage.ts";
import type { Fields } from "../../data/value.ts";
import { pack } from "../../formats/packed/pack.ts";
import { unpack } from "../../formats/packed/unpack.ts";

// A record in a loop's body carries its round in its metadata, as `rounds.<id of the loop>`, so that the round survives
// if the record is parked in the body.
const ROUNDS = "rounds";

function roundsOf({ metadata }: Provenance): Fields | undefined {
  const rounds = metadata?.get(ROUNDS);
  return rounds instanceof Map ? rounds : undefined;
}

/** Sets the round in the metadata. `undefined` removes it, for a record that leaves the loop. */
export function withRound(provenance: Provenance, loop: string, round: number | undefined): Provenance {
  const rounds = new Map(roundsOf(provenance)), metadata = new Map(provenance.metadata);
  if (round === undefined) rounds.delete(loop);
  else rounds.set(loop, round);
  if (rounds.size > 0) metadata.set(ROUNDS, rounds);
  else metadata.delete(ROUNDS);
  return { ...provenance, metadata: metadata.size > 0 ? metadata : undefined };
}

/** A place that sorts after every record of the input batch. */
const LAST = 2 ** 31 - 1;

/** Records between two rounds of a loop. */
export class LoopRecords {
  /** By row, `rounds` has how many the record has been through, and `places` its place in the input. */
  constructor(readonly loop: string, readonly batch: Batch, readonly rounds: Int32Array, readonly places: Int32Array) {}

  static entering(loop: string, batch: Batch): LoopRecords {
    const rounds = new Int32Array(batch.backing.rowCount);
    return new LoopRecords(loop, batch, rounds, rounds.map((_, row) => row));
  }

  /** Wraps records that the body held back, and has now emitted outside any round. */
  static returning(loop: string, batch: Batch): LoopRecords {
    const set = LoopRecords.entering(loop, batch.withLineage(withoutRound(batch.lineage, loop)));
    for (const row of batch.rows) set.rounds[row] = Number(roundsOf(batch.lineage(row))?.get(loop) ?? 0);
    return set;
  }

  /** Merges the sets into one, in input order. There must be at least one. */
  static union(sets: readonly LoopRecords[]): LoopRecords {
    const [first] = sets, { rows: firstRows } = first.batch;
    const isInOrder = () => firstRows.every((row, i) => i === 0 || first.places[firstRows[i - 1]] <= first.places[row]);
    if (sets.length === 1 && isInOrder()) return first;
    const size = sets.reduce((sum, { batch }) => sum + batch.size, 0);
    const [parts, rows, rounds, places] = Array.from({ length: 4 }, () => new Int32Array(size));
    let at = 0;
    sets.forEach((set, part) => {
      for (const row of set.batch.rows) {
        parts[at] = part;
        rows[at] = row;
        rounds[at] = set.rounds[row];
        places[at++] = set.places[row];
      }
    });
    // An array's sort is stable, and quick on stretches that are in order already.
    const order = Int32Array.from(Array.from(rows.keys()).sort((a, b) => places[a] - places[b]));
    const ordered = (numbers: Int32Array) => order.map((index) => numbers[index]);
    const batch = gather(sets.map(({ batch }) => batch), ordered(rows), ordered(parts));
    return new LoopRecords(first.loop, batch, ordered(rounds), ordered(places));
  }

  /** `batch` has the same row numbers. */
  with(batch: Batch): LoopRecords {
    return new LoopRecords(this.loop, batch, this.rounds, this.places);
  }

  /** Copies the records into a plain batch, without the layers of columns that the rounds have added. */
  flattened(): LoopRecords {
    const { batch, loop } = this, compact = (numbers: Int32Array) => batch.rows.map((row) => numbers[row]);
    return new LoopRecords(loop, unpack(pack(batch)), compact(this.rounds), compact(this.places));
  }

  /** Takes the records through one round. `body` gives what came back, which need not be one record for each. */
  async advanced(body: (batch: Batch) => Promise<Batch[]>): Promise<LoopRecords | undefined> {
    const { loop, batch, places } = this, rounds = this.rounds.map((round) => round + 1);
    const lineage: Lineage = (row) => withRound(batch.lineage(row), loop, rounds[row]);
    const results = (await body(batch.withLineage(lineage))).filter(({ size }) => size > 0);
    let rowsById: Map<string, number> | undefined;
    const sets = results.map((result) => {
      if (result.lineage === lineage) return new LoopRecords(loop, result.withLineage(batch.lineage), rounds, places);
      rowsById ??= new Map(Array.from(batch.rows, (row) => [recordId(batch.lineage(row)), row]));
      const set = LoopRecords.entering(loop, result.withLineage(withoutRound(result.lineage, loop)));
      for (const row of result.rows) {
        const provenance = result.lineage(row), parent = ancestorAmong(rowsById, provenance);
        set.places[row] = parent === undefined ? LAST : places[parent];
        set.rounds[row] = Number(roundsOf(provenance)?.get(loop) ?? rounds[batch.rows[0]]);
      }
      return set;
    });
    return sets.length > 0 ? LoopRecords.union(sets) : undefined;
  }
}

function withoutRound(lineage: Lineage, loop: string): Lineage {
  return (row) => withRound(lineage(row), loop, undefined);
}

/** Finds the row of the record, or else of the record that it was split from. */
function ancestorAmong(rowsById: Map<string, number>, provenance: Provenance): number | undefined {
  const { path = [] } = provenance;
  for (let length = path.length; length >= 0; length--) {
    const row = rowsById.get(recordId({ ...provenance, path: path.slice(0, length) }));
    if (row !== undefined) return row;
  }
}
