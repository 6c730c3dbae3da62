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

/** What separates records, and why `indexRecords` has stopped. src/formats/json/indexer.ts has the same numbers. */
const LINES: u32 = 0, VALUES: u32 = 2;
const BEFORE_RECORD: u32 = 0, AFTER_RECORD: u32 = 1, TOP_FULL: u32 = 2, NESTED_FULL: u32 = 3, NAMES_FULL: u32 = 4;

/** The words of the `progress`. */
const AT: usize = 0, ROW_COUNT: usize = 4, TOP: usize = 8, NAME_COUNT: usize = 16;

/** A node has the guesses at what follows, and then those at its first member. */
const GUESS_BYTES: usize = 8, FIRST_GUESSES: usize = 16, NODE_SHIFT: u32 = 5;
/** A guess is one word with the length of its text, the id of the next name, and the address of the text. */
const LONGEST_GUESS: u32 = 0xff;
/** Beside its node, a name has the next in its bucket, and the id of the items of its arrays. */
const NEXT_IN_BUCKET: usize = 0, ITEM_ID: usize = 4;

/** The stack has a frame for each open array or object. The lowest stands for the record, which no byte closes. */
const CLOSER: usize = 0, OWN_ID: usize = 4, OWN_ENTRY: usize = 8, FRAME_SHIFT: usize = 4, FRAME_BYTES: usize = 16;
const NO_CLOSER: u32 = 0x100;

// The chunk that is being read. These are globals, since those need no checks of their bounds.
let text: usize, textEnd: usize, lineEnd: u32;
let rows: usize, ids: usize, spans: usize, ranges: usize, topRoom: u32, tapeRoom: u32, top: u32, nested: u32;
let names: usize, nameBytes: usize, nameRoom: u32, nameCount: u32, nodes: usize, links: usize, buckets: usize;
let stack: usize, stackEnd: usize, hasRanges: bool;
/** No entry from these on has a range, in the first and in the second part of the tape. */
let topRanged: u32, nestedRanged: u32;
/** All ones from the first white space within a record on. Each later array and object counts as having some. */
let spaceFlag: u32;

function clear(start: usize, length: usize): void {
  for (let at: usize = 0; at < length; at += 16) v128.store(start + at, i32x4.splat(0));
}

/** The size of the `work` that `begin` needs. */
export function workBytes(mostNames: u32, maxDepth: u32): u32 {
  return ((1 << NODE_SHIFT) + 12) * mostNames + (maxDepth + 1 << FRAME_SHIFT);
}

/** Begins a chunk, whose records may not span the byte `newline`. `mostNames` is a power of two up to 2 ** 24. */
export function begin(
  textAt: usize,
  length: usize,
  newline: u32,
  maxDepth: u32,
  rowsAt: usize,
  idsAt: usize,
  spansAt: usize,
  rangesAt: usize,
  firstNested: u32,
  mostEntries: u32,
  namesAt: usize,
  nameBytesAt: usize,
  mostNames: u32,
  work: usize,
): void {
  text = textAt, textEnd = textAt + length, lineEnd = newline, spaceFlag = 0;
  rows = rowsAt, ids = idsAt, spans = spansAt, ranges = rangesAt, tapeRoom = mostEntries, hasRanges = false;
  top = 1, nested = topRoom = firstNested, topRanged = nestedRanged = 0;
  names = namesAt, nameBytes = nameBytesAt, nameRoom = mostNames, nameCount = 1;
  nodes = work, links = nodes + (mostNames << NODE_SHIFT), buckets = links + (mostNames << 3);
  stack = buckets + (mostNames << 2), stackEnd = stack + (maxDepth << FRAME_SHIFT);
  store<u64>(spans, 0);
  clear(names, 12);
  clearName(0);
  clear(buckets, mostNames << 2);
  store<u32>(stack, NO_CLOSER, CLOSER);
}

function clearName(id: u32): void {
  clear(nodes + (id << NODE_SHIFT), 1 << NODE_SHIFT);
  store<u64>(links + (id << 3), 0);
}

/** The id of a name with its quotes, or with no bytes that of the items of arrays. It gives 0 if there is no room. */
function idOf(frame: usize, name: usize, length: u32): u32 {
  const depth = <u32> (frame - stack >> FRAME_SHIFT);
  const bucket = buckets + (((hashBytes(name, length) >> 8) + depth & nameRoom - 1) << 2);
  for (let id = load<u32>(bucket); id; id = load<u32>(links + (id << 3), NEXT_IN_BUCKET)) {
    const start = load<u32>(names + (id << 3));
    const isAlike = load<u64>(names + (id << 3), 4) == (<u64> depth | <u64> (start + length) << 32);
    if (isAlike && areSame(nameBytes + start, name, length)) return id;
  }
  if (nameCount == nameRoom) return 0;
  const id = nameCount++, start = load<u32>(names + (id << 3));
  copyPadded(name, length, nameBytes + start);
  store<u64>(names + (id << 3), <u64> depth | <u64> (start + length) << 32, 4);
  clearName(id);
  store<u32>(links + (id << 3), load<u32>(bucket), NEXT_IN_BUCKET);
  store<u32>(bucket, id);
  return id;
}

/** Whether the guess is right. One that is unset has no length, and is never right. */
function isRepeatedAt(at: usize, guess: u64): bool {
  const known = <usize> (guess >> 32), last = (<u32> guess & LONGEST_GUESS) - 1;
  const same = ctz(~maskOf(v128.load(known), v128.load(at)));
  if (last < same) return true;
  if (same < 16) return false;
  return last < LONGEST_GUESS && areSame(known + 16, at + 16, last - 15);
}

function addGuess(guesses: usize, start: usize, end: usize, id: u32): void {
  if (end - start > LONGEST_GUESS) return;
  store<u64>(guesses, load<u64>(guesses), GUESS_BYTES);
  store<u64>(guesses, <u64> (<u32> (end - start) | id << 8) | <u64> start << 32);
}

/** Passes over white space within a record. */
function passSpace(at: usize): usize {
  if (byteAt(at) > SPACE) return at;
  const end = endOfSpace(at, lineEnd);
  if (end > at) spaceFlag = -1;
  return end;
}

function setSpan(entry: u32, start: usize, end: usize, flag: u32): void {
  store<u64>(spans + (entry << 3), <u64> (start - text) | <u64> (end - text ^ flag) << 32);
}

function guessesAfter(id: u32): usize {
  return nodes + (id << NODE_SHIFT);
}

/**
 * Reads the record at `at` and gives its end, or why it has none, which is a smaller number than any address. A record that
 * fails may leave entries in the second part of the tape, to which nothing refers.
 */
function readRecord(at: usize): usize {
  let frame = stack, id: u32 = 0, entry = top, room = topRoom;
  while (entry < room) {
    store<u32>(ids + (entry << 2), id);
    const start = at, first = byteAt(at);
    let guesses = guessesAfter(id);
    if (first == QUOTE) {
      if (byteAt(at = endOfPlainText(at + 1)) == QUOTE) setSpan(entry++, start, ++at, 0);
      else if (!(at = endOfEscapedText(at))) return BEFORE_RECORD;
      else setSpan(entry++, start, at, -1);
    } else if (first <= SPACE) {
      if ((at = passSpace(at)) == start) return BEFORE_RECORD;
      continue;
    } else if ((first | 0x20) != OPEN_OBJECT) {
      if (!(at = first <= NINE ? endOfNumber(at, first) : endOfWord(at))) return BEFORE_RECORD;
      setSpan(entry++, start, at, 0);
    } else {
      if (frame == stackEnd) return BEFORE_RECORD;
      frame += FRAME_BYTES;
      store<u64>(frame, <u64> (first + 2) | <u64> id << 32, CLOSER);
      store<u64>(frame, <u64> entry | <u64> start << 32, OWN_ENTRY);
      at++;
      if (entry++ < topRoom) {
        if (id | <u32> (first == OPEN_ARRAY)) entry = nested, room = tapeRoom;
      }
      if (first == OPEN_ARRAY && byteAt(at = passSpace(at)) != CLOSE_ARRAY) {
        const link = links + (id << 3);
        if (!(id = load<u32>(link, ITEM_ID))) {
          if (!(id = idOf(frame, at, 0))) return NAMES_FULL;
          store<u32>(link, id, ITEM_ID);
        }
        continue;
      }
      guesses += FIRST_GUESSES;
    }

    // Each turn closes an array or an object, or finds the next value.
    let guess: u64;
    if (!isRepeatedAt(at, guess = load<u64>(guesses))) {
      do {
        const closer = load<u32>(frame, CLOSER);
        if (byteAt(at) != closer) {
          if (closer == NO_CLOSER) {
            top = entry;
            return at;
          }
          if (isRepeatedAt(at, guess = load<u64>(guesses, GUESS_BYTES))) break;
          const from = at;
          if (byteAt(at = passSpace(at)) != closer) {
            if (guesses == guessesAfter(id)) {
              if (byteAt(at) != COMMA) return BEFORE_RECORD;
              at = passSpace(at + 1);
            }
            if (closer != CLOSE_ARRAY) {
              const name = at;
              if (byteAt(at) != QUOTE || !(at = endOfEscapedText(endOfPlainText(at + 1)))) return BEFORE_RECORD;
              if (!(id = idOf(frame, name, <u32> (at - name)))) return NAMES_FULL;
              if (byteAt(at = passSpace(at)) != COLON) return BEFORE_RECORD;
              at = passSpace(at + 1);
            }
            addGuess(guesses, from, at, id);
            guess = <u64> id << 8;
            break;
          }
        }
        const own = load<u64>(frame, OWN_ENTRY), ownEntry = <u32> own;
        setSpan(ownEntry, <usize> (own >> 32), ++at, spaceFlag);
        if (room != topRoom) {
          // Flat records never pay for the ranges.
          if (!hasRanges) clear(ranges, tapeRoom << 3), hasRanges = true;
          const isTop = ownEntry < topRoom;
          store<u64>(ranges + (ownEntry << 3), <u64> (isTop ? nested : ownEntry + 1) | <u64> entry << 32);
          if (isTop) nested = entry, topRanged = entry = ownEntry + 1, room = topRoom;
          else nestedRanged = entry;
        }
        id = load<u32>(frame, OWN_ID);
        guesses = guessesAfter(id);
        frame -= FRAME_BYTES;
      } while (!isRepeatedAt(at, guess = load<u64>(guesses)));
    }
    at += <u32> guess & LONGEST_GUESS, id = <u32> guess >> 8;
  }
  return room == topRoom ? TOP_FULL : NESTED_FULL;
}

/** A record that has failed may have given ranges to entries that the next one takes. */
function forgetUnusedRanges(): void {
  while (topRanged > top) store<u64>(ranges + (--topRanged << 3), 0);
  while (nestedRanged > nested) store<u64>(ranges + (--nestedRanged << 3), 0);
}

/**
 * Reads records for as long as each is valid and is followed by a separator: a line end for `LINES`, a comma for `ITEMS`,
 * and white space for `VALUES`. Among those it stops before an array, which holds records. `progress` has where to begin,
 * the number of rows, and the next entry in the first part of the tape. They are moved on, and followed by the next entry in
 * the second part and the number of names.
 */
export function indexRecords(progress: usize, separation: u32): u32 {
  // A zero ends every loop, so nothing else needs to look for the end.
  const behind = byteAt(textEnd), separator = separation == LINES ? lineEnd : COMMA;
  store<u8>(textEnd, 0);
  let at = text + load<u32>(progress, AT), row = load<u32>(progress, ROW_COUNT), stop = BEFORE_RECORD;
  top = load<u32>(progress, TOP);
  forgetUnusedRanges();
  while (true) {
    const start = endOfSpace(at, lineEnd);
    if (separation == VALUES && byteAt(start) == OPEN_ARRAY) break;
    store<u32>(rows + (row << 2), top);
    const end = readRecord(start);
    if (end <= NAMES_FULL) {
      stop = <u32> end;
      break;
    }
    row++;
    at = endOfSpace(end, lineEnd);
    if (separation == VALUES ? at == end : byteAt(at++) != separator) {
      at = end;
      stop = AFTER_RECORD;
      break;
    }
  }
  store<u8>(textEnd, behind);
  v128.store(progress, i32x4(<i32> (at - text), row, top, nested));
  store<u32>(progress, nameCount, NAME_COUNT);
  return stop;
}
