import { CELL_BYTES, lengthIn, startIn } from "./lib/cells";
import { CELLS_AT, copyRow, KEY_AT, KEY_SIZE_AT, LINE_AT, LONG, POSITION_AT, SHORT } from "./lib/packed";
import { copyPadded } from "./lib/vectors";

/**
 * Writes rows in the given `order`, and gives their size. All other arrays are by index. `bounds` is 0 if there are no
 * keys, `kinds` if all are 0, and `rests` if no row has more provenance. A body is followed by the byte `last`.
 */
export function packRows(
  order: usize,
  count: u32,
  keys: usize,
  bounds: usize,
  kinds: usize,
  positions: usize,
  lines: usize,
  rests: usize,
  bodies: usize,
  last: u32,
  out: usize,
): u32 {
  let to = out, sum: u32 = 0;
  // The bodies come into the cache much faster in their own order.
  for (let i: u32 = 0; bounds && i < count; i++) {
    const body = load<u64>(bodies + i * CELL_BYTES);
    sum += load<u32>(startIn(body)) + load<u32>(startIn(body) + (lengthIn(body) >> 1));
  }
  store<u32>(out, sum);
  for (let i: u32 = 0; i < count; i++) {
    const index = load<u32>(order + (i << 2)), start = to;
    const span = bounds ? load<u64>(bounds + (index << 2)) : 0, keySize = <u32> (span >> 32) - <u32> span;
    copyPadded(keys + <u32> span, keySize, to + KEY_AT);
    to += KEY_AT + keySize;
    store<u32>(to, kinds ? load<u32>(kinds + (index << 2)) : 0);
    store<u64>(to, load<u64>(positions + (index << 3)), POSITION_AT);
    store<u32>(to, load<u32>(lines + (index << 2)), LINE_AT);
    to += CELLS_AT;
    const rest = rests ? load<u64>(rests + index * CELL_BYTES) : 0, restSize = lengthIn(rest);
    store<u8>(to++, min(SHORT + restSize, LONG));
    if (restSize) {
      store<u32>(to, restSize);
      if (SHORT + restSize >= LONG) to += 4;
      copyPadded(startIn(rest), restSize, to);
      to += restSize;
    }
    const body = load<u64>(bodies + index * CELL_BYTES);
    copyRow(startIn(body), lengthIn(body), to);
    to += lengthIn(body);
    store<u8>(to++, last);
    store<u32>(start, to - start);
    store<u32>(start, keySize, KEY_SIZE_AT);
  }
  return <u32> (to - out);
}

function headOf(row: usize): usize {
  return row + KEY_AT + load<u32>(row, KEY_SIZE_AT);
}

/** Copies the text of the rows of CSV that begin at the offsets `starts`, and gives its length. */
export function copyTexts(bytes: usize, starts: usize, count: u32, out: usize): u32 {
  let to = out;
  for (let i: u32 = 0; i < count; i++) {
    const row = bytes + load<u32>(starts + (i << 2)), rest = headOf(row) + CELLS_AT, size = <u32> load<u8>(rest);
    const from = size == LONG ? rest + 5 + load<u32>(rest, 1) : rest + 1 + size - SHORT,
      length = row + load<u32>(row) - from;
    copyRow(from, length, to);
    to += length;
  }
  return <u32> (to - out);
}
