import type { Piece } from "../core/source.ts";
import type { Intake } from "./chunks.ts";

/** The intake in parts of at most `size` rows. The last has its position, and frees its memory. */
export function* partsOf(intake: Intake, size: number): Generator<Intake> {
  const { source, piece } = intake, rows = piece ? piece.batch.size + (piece.rejects?.length ?? 0) : 0;
  let from = 0;
  while (from + size < rows) yield { is: "intake", source, piece: sliceOf(piece!, from, from += size) };
  yield from > 0 ? { ...intake, piece: sliceOf(piece!, from, rows) } : intake;
}

/** The rows from `start` up to `end`, where each reject counts as a row in its place. */
export function sliceOf({ batch, rejects = [] }: Piece, start: number, end: number): Piece {
  let records = 0;
  const places = rejects.map(({ beforeRow }, index) => {
    while (records < batch.size && batch.rows[records] < beforeRow) records++;
    return records + index;
  });
  const before = (place: number) => places.filter((each) => each < place).length;
  const first = before(start), last = before(end);
  return { batch: batch.slice(start - first, end - last), rejects: rejects.slice(first, last) };
}
