// Checks JSON records, and notes each value on a tape. src/formats/json/tape.ts describes the tape.
//
// Each name has a node for each depth at which it comes. A node keeps two guesses at what follows its value, and two at how
// its object begins. A guess is the text from the end of one value to the start of the next, such as `, "id": `, where it
// was last checked. Text that equals a guess needs no checking and names the next node. Any other is checked byte by byte,
// finds its node by a hash, and replaces the older guess.
import { hashBytes } from "./lib/hash";
import {
  byteAt,
  CLOSE_ARRAY,
  COLON,
  COMMA,
  endOfEscapedText,
  endOfNumber,
  endOfPlainText,
  endOfSpace,
  endOfWord,
  NINE,
  OPEN_ARRAY,
  OPEN_OBJECT,
} from "./lib/json_tokens";
import { areSame, copyPadded, maskOf, QUOTE, SPACE } from "./lib/vectors";

// The words of the `state`, which src/formats/json/indexer.ts describes.
const AT: usize = 0, ROW_COUNT: usize = 4, TOP: usize = 8, NESTED: usize = 12, NODE_COUNT: usize = 16;
const SPACE_FLAG: usize = 20, TEXT: usize = 24, END: usize = 28, LINE_END: usize = 32, MAX_DEPTH: usize = 36;
const ROWS: usize = 40, IDS: usize = 44, SPANS: usize = 48, RANGES: usize = 52, TOP_ROOM: usize = 56, ROOM: usize = 60;
const NODES: usize = 64, NODE_ROOM: usize = 68, BUCKETS: usize = 72, NAMES: usize = 76, NAME_BYTES: usize = 80;
const STACK: usize = 128;

/** What separates records, and why `indexRecords` has stopped. */
const LINES: u32 = 0, ITEMS: u32 = 1;
const BEFORE_RECORD: u32 = 0, AFTER_RECORD: u32 = 1, TOP_FULL: u32 = 2, NESTED_FULL: u32 = 3, NODES_FULL: u32 = 4;

/** A guess is the address and the length of its text, and a node. One that is unset has no node. */
const GUESS_BYTES: usize = 12;
/** A node begins with the guesses at what follows. Then come those for its first member, and two other nodes. */
const FIRST_GUESSES: usize = 24, NEXT_IN_BUCKET: usize = 48, ITEM_NODE: usize = 52;
const NODE_SHIFT: usize = 6, NODE_BYTES: usize = 64;

/** The stack has a frame for each open array or object. The lowest stands for the record, which no byte closes. */
const CLOSER: usize = 0, OWN_NODE: usize = 4, OWN_ENTRY: usize = 8, FRAME_SHIFT: usize = 4, FRAME_BYTES: usize = 16;
const NO_CLOSER: u32 = 0x100;

function wordOf(state: usize, word: usize): usize {
  return load<usize>(state + word);
}

function clear(start: usize, length: usize): void {
  for (let at: usize = 0; at < length; at += 16) v128.store(start + at, i32x4.splat(0));
}

/** The node of a name with its quotes, or with no bytes for the items of arrays. It gives 0 if there is no room. */
function nodeOf(state: usize, depth: u32, name: usize, length: u32): usize {
  const nodes = wordOf(state, NODES), names = wordOf(state, NAMES), nameBytes = wordOf(state, NAME_BYTES);
  const bucket = wordOf(state, BUCKETS) +
    (((hashBytes(name, length) >> 8) + depth & wordOf(state, NODE_ROOM) - 1) << 2);
  for (let node = load<usize>(bucket); node; node = load<usize>(node, NEXT_IN_BUCKET)) {
    const entry = names + (node - nodes >> NODE_SHIFT << 3), start = load<u32>(entry);
    const isAlike = load<u64>(entry, 4) == (<u64> depth | <u64> (start + length) << 32);
    if (isAlike && areSame(nameBytes + start, name, length)) return node;
  }
  const id = wordOf(state, NODE_COUNT), node = nodes + (id << NODE_SHIFT), entry = names + (id << 3);
  if (id == wordOf(state, NODE_ROOM)) return 0;
  store<u32>(state, id + 1, NODE_COUNT);
  const start = load<u32>(entry);
  copyPadded(name, length, nameBytes + start);
  store<u64>(entry, <u64> depth | <u64> (start + length) << 32, 4);
  clear(node, NODE_BYTES);
  store<usize>(node, load<usize>(bucket), NEXT_IN_BUCKET);
  store<usize>(bucket, node);
  return node;
}

function isRepeatedAt(at: usize, guess: u64): bool {
  const text = <usize> guess, length = <u32> (guess >> 32);
  const same = ctz(~maskOf(v128.load(text), v128.load(at)));
  return same >= length || (same == 16 && areSame(text + 16, at + 16, length - 16));
}

function addGuess(guesses: usize, start: usize, end: usize, node: usize): void {
  store<u64>(guesses, load<u64>(guesses), GUESS_BYTES);
  store<usize>(guesses, load<usize>(guesses, 8), GUESS_BYTES + 8);
  store<u64>(guesses, <u64> start | <u64> (end - start) << 32);
  store<usize>(guesses, node, 8);
}

/** Passes over white space within a record. From the first on, all arrays and objects count as having some. */
function passSpace(state: usize, at: usize): usize {
  if (byteAt(at) > SPACE) return at;
  const end = endOfSpace(at, wordOf(state, LINE_END));
  if (end > at) store<i32>(state, -1, SPACE_FLAG);
  return end;
}

function spanOf(start: usize, end: usize, text: usize, flag: u32): u64 {
  return <u64> (start - text) | <u64> (end - text ^ flag) << 32;
}

/**
 * Reads the record at `at` and gives its end, or why it has none, which is a smaller number than any address. A record
 * that fails may leave entries on the nested tape, to which nothing refers.
 */
function readRecord(state: usize, at: usize, text: usize, nodes: usize, ids: usize, spans: usize): usize {
  const stack = state + STACK;
  let frame = stack, node = nodes, entry = wordOf(state, TOP), room = wordOf(state, TOP_ROOM);
  while (true) {
    if (entry == room) return room == wordOf(state, TOP_ROOM) ? TOP_FULL : NESTED_FULL;
    store<u32>(ids + (entry << 2), node - nodes >> NODE_SHIFT);
    const start = at, first = byteAt(at);
    let guesses = node;
    if (first == QUOTE) {
      at = endOfPlainText(at + 1);
      if (byteAt(at) == QUOTE) store<u64>(spans + (entry << 3), spanOf(start, ++at, text, 0));
      else if (!(at = endOfEscapedText(at))) return BEFORE_RECORD;
      else store<u64>(spans + (entry << 3), spanOf(start, at, text, -1));
      entry++;
    } else if (first <= SPACE) {
      if ((at = passSpace(state, at)) == start) return BEFORE_RECORD;
      continue;
    } else if ((first | 0x20) != OPEN_OBJECT) {
      if (!(at = first <= NINE ? endOfNumber(at, first) : endOfWord(at))) return BEFORE_RECORD;
      store<u64>(spans + (entry++ << 3), spanOf(start, at, text, 0));
    } else {
      const depth = <u32> (frame - stack >> FRAME_SHIFT) + 1;
      if (depth > wordOf(state, MAX_DEPTH)) return BEFORE_RECORD;
      frame += FRAME_BYTES;
      store<u64>(frame, <u64> (first + 2) | <u64> node << 32, CLOSER);
      store<u64>(frame, <u64> entry | <u64> start << 32, OWN_ENTRY);
      if (entry++ < wordOf(state, TOP_ROOM) && (depth > 1 || first == OPEN_ARRAY)) {
        store<u32>(wordOf(state, RANGES) + (entry - 1 << 3), wordOf(state, NESTED));
        entry = wordOf(state, NESTED);
        room = wordOf(state, ROOM);
      }
      at++;
      if (first == OPEN_ARRAY && byteAt(at = passSpace(state, at)) != CLOSE_ARRAY) {
        if (!load<usize>(node, ITEM_NODE)) store<usize>(node, nodeOf(state, depth, at, 0), ITEM_NODE);
        if (!(node = load<usize>(node, ITEM_NODE))) return NODES_FULL;
        continue;
      }
      guesses += FIRST_GUESSES;
    }

    // Each turn goes on to the next value, or closes an array or an object.
    while (true) {
      let guess = load<u64>(guesses), next = load<usize>(guesses, 8);
      if (next && isRepeatedAt(at, guess)) {
        at += <usize> (guess >> 32);
        node = next;
        break;
      }
      const closer = load<u32>(frame, CLOSER);
      if (byteAt(at) != closer) {
        if (closer == NO_CLOSER) {
          store<u32>(state, entry, TOP);
          return at;
        }
        guess = load<u64>(guesses, GUESS_BYTES), next = load<usize>(guesses, GUESS_BYTES + 8);
        if (next && isRepeatedAt(at, guess)) {
          at += <usize> (guess >> 32);
          node = next;
          break;
        }
        const from = at;
        if (byteAt(at = passSpace(state, at)) != closer) {
          if (guesses == node) {
            if (byteAt(at) != COMMA) return BEFORE_RECORD;
            at = passSpace(state, at + 1);
          }
          if (closer != CLOSE_ARRAY) {
            const name = at;
            if (byteAt(at) != QUOTE || !(at = endOfEscapedText(endOfPlainText(at + 1)))) return BEFORE_RECORD;
            if (!(node = nodeOf(state, <u32> (frame - stack >> FRAME_SHIFT), name, <u32> (at - name)))) {
              return NODES_FULL;
            }
            if (byteAt(at = passSpace(state, at)) != COLON) return BEFORE_RECORD;
            at = passSpace(state, at + 1);
          }
          addGuess(guesses, from, at, node);
          break;
        }
      }
      const own = load<u64>(frame, OWN_ENTRY), ownEntry = <usize> own;
      store<u64>(spans + (ownEntry << 3), spanOf(<usize> (own >> 32), ++at, text, wordOf(state, SPACE_FLAG)));
      if (room != wordOf(state, TOP_ROOM)) {
        const range = wordOf(state, RANGES) + (ownEntry << 3);
        if (ownEntry >= wordOf(state, TOP_ROOM)) store<u64>(range, <u64> (ownEntry + 1) | <u64> entry << 32);
        else {
          store<u32>(range, entry, 4);
          store<u32>(state, entry, NESTED);
          entry = ownEntry + 1;
          room = wordOf(state, TOP_ROOM);
        }
      }
      guesses = node = load<usize>(frame, OWN_NODE);
      frame -= FRAME_BYTES;
    }
  }
}

/** The size of a `state` with its stack. */
export function stateBytes(maxDepth: u32): u32 {
  return STACK + (maxDepth + 1 << FRAME_SHIFT);
}

/** Sets entry 0 and node 0, and empties the hash table. */
export function begin(state: usize): void {
  store<u64>(wordOf(state, SPANS), 0);
  clear(wordOf(state, NAMES), 12);
  clear(wordOf(state, NODES), NODE_BYTES);
  clear(wordOf(state, BUCKETS), wordOf(state, NODE_ROOM) << 2);
}

/**
 * Reads records from `AT` on for as long as each is valid and is followed by a separator: a line end for `LINES`, a comma
 * for `ITEMS`, and otherwise white space. In that last case it stops before an array, which holds records.
 */
export function indexRecords(state: usize, separation: u32): u32 {
  const text = wordOf(state, TEXT), end = text + wordOf(state, END), lineEnd = <u32> wordOf(state, LINE_END);
  const nodes = wordOf(state, NODES), ids = wordOf(state, IDS), spans = wordOf(state, SPANS), behind = byteAt(end);
  store<u8>(end, 0);
  store<u32>(state + STACK, NO_CLOSER, CLOSER);
  let at = text + wordOf(state, AT), stop = BEFORE_RECORD;
  while (true) {
    const start = endOfSpace(at, lineEnd), first = byteAt(start), entry = wordOf(state, TOP);
    if (separation > ITEMS && first == OPEN_ARRAY) break;
    const recordEnd = readRecord(state, start, text, nodes, ids, spans);
    if (recordEnd <= NODES_FULL) {
      stop = <u32> recordEnd;
      break;
    }
    const row = wordOf(state, ROW_COUNT);
    store<u32>(wordOf(state, ROWS) + (row << 2), entry);
    store<u32>(state, row + 1, ROW_COUNT);
    at = endOfSpace(recordEnd, lineEnd);
    if (separation > ITEMS ? at == recordEnd : byteAt(at++) != (separation == LINES ? lineEnd : COMMA)) {
      at = recordEnd;
      stop = AFTER_RECORD;
      break;
    }
  }
  store<u32>(state, at - text, AT);
  store<u8>(end, behind);
  return stop;
}
