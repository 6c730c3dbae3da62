import type { StepContext } from "../../contracts/context.ts";
import { opt } from "../../contracts/options.ts";
import type { Piece } from "../../contracts/source.ts";
import { Batch } from "../../data/batch.ts";
import { sleep } from "../../util/clock.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";

export const pollIntervalOption = opt.duration("Reads again this long after each start, and so never ends.")
  .refine((interval) => {
    if (interval === 0) throw new SoharaError("it must be more than 0; leave it out to read once");
    return interval;
  }).optional();

/** Reads again and again. `read` gets the time of its poll. A poll that fails counts as one bad record. */
export async function* polls(
  interval: number,
  { step: { id: source }, host: { clock }, signal }: StepContext,
  read: (timestamp: number) => AsyncIterable<Piece>,
): AsyncGenerator<Piece> {
  while (true) {
    const timestamp = clock.now();
    try {
      yield* read(timestamp);
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      const provenance = { source, position: timestamp, timestamp };
      const rejects = [{ error, raw: "", provenance, beforeRow: 0 }];
      yield { batch: Batch.of([], () => provenance), rejects, position: null };
    }
    await sleep(clock, Math.max(timestamp + interval - clock.now(), 1), signal);
  }
}

/** For polls that give all their rows. One is never replayed, so its time is part of its records' ids. */
export async function* wholePoll(pieces: AsyncIterable<Piece>, timestamp: number): AsyncGenerator<Piece> {
  for await (const { batch, rejects } of pieces) {
    const lineage = (row: number) => {
      const provenance = batch.lineage(row);
      return { ...provenance, position: `${timestamp}-${provenance.position}` };
    };
    yield { batch: batch.withLineage(lineage), rejects, position: null };
  }
}
