import { countWhile } from "../util/search.ts";
import type { Piece } from "../contracts/source.ts";
import type { Intake } from "./chunks.ts";

/** Records and unparsable rows. */
export function rowsOf({ source, piece, prepared = [] }: Intake): number {
  if (piece) return piece.batch.size + (piece.rejects?.length ?? 0);
  return prepared.reduce(
    (sum, chunk) => chunk.is === "tallied" && chunk.to === source ? chunk.counts.processed : sum,
    0,
  );
}

/** The intake in parts, each of at most the `size` at its turn. The last has its position, and frees its memory. */
export function* partsOf(intake: Intake, size: () => number): Generator<Intake> {
  const { source, piece } = intake, rows = piece ? rowsOf(intake) : 0;
  let from = 0;
  while (from + size() < rows) yield { is: "intake", source, piece: sliceOf(piece!, from, from += size()) };
  yield from > 0 ? { ...intake, piece: sliceOf(piece!, from, rows) } : intake;
}

/** The rows from `start` up to `end`, where each reject counts as a row in its place. */
export function sliceOf({ batch, rejects = [], onEntry }: Piece, start: number, end: number): Piece {
  const placeOf = (index: number) => index + countWhile(batch.size, (at) => batch.rows[at] < rejects[index].beforeRow);
  const before = (place: number) => countWhile(rejects.length, (index) => placeOf(index) < place);
  const first = before(start), last = before(end);
  return { batch: batch.slice(start - first, end - last), rejects: rejects.slice(first, last), onEntry };
}
