// Moves the cells of rows that the CSV encoder wrote under fewer columns than the output has in the end.
import { ByteWriter, viewOf, withPadding } from "../../bytes/bytes.ts";
import { LF, QUOTE } from "../format.ts";

/**
 * Writes each whole row of `text` again, with its cell number `places[i]` in column `i`. A cell that the row lacks is
 * empty. `rest` is an unfinished last row.
 */
export function rearrange(
  text: Uint8Array,
  places: readonly number[],
  delimiter: number,
): { rows: Uint8Array; rest: Uint8Array } {
  const bytes = withPadding(text), view = viewOf(bytes), out = new ByteWriter(2 * text.length);
  let starts = [0];
  for (let at = 0, isQuoted = false; at < text.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) isQuoted = !isQuoted;
    if (isQuoted || (byte !== delimiter && byte !== LF)) continue;
    starts.push(at + 1);
    if (byte !== LF) continue;
    for (let column = 0; column < places.length; column++) {
      const place = places[column];
      if (place >= 0 && place + 1 < starts.length) out.copyText(view, starts[place], starts[place + 1] - 1);
      out.byte(column + 1 < places.length ? delimiter : LF);
    }
    starts = [at + 1];
  }
  return { rows: out.written(), rest: text.subarray(starts[0]) };
}

/** The parts of an output with `header` in place of its own, and all rows filled up to `width` cells. */
export function* padded(
  parts: Iterable<Uint8Array>,
  header: Uint8Array | undefined,
  width: number,
  delimiter: number,
): Generator<Uint8Array> {
  const places = Array.from({ length: width }, (_, place) => place);
  const pending = new ByteWriter();
  for (const part of parts) {
    pending.append(part);
    let { rows, rest } = rearrange(pending.written(), places, delimiter);
    if (header && rows.length > 0) {
      yield header;
      rows = rows.subarray(firstRowLength(rows));
      header = undefined;
    }
    yield rows;
    rest = rest.slice();
    pending.at = 0;
    pending.append(rest);
  }
}

function firstRowLength(rows: Uint8Array): number {
  let isQuoted = false;
  return rows.findIndex((byte) => (byte === QUOTE && (isQuoted = !isQuoted), byte === LF && !isQuoted)) + 1;
}
