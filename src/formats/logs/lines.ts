import { heap } from "../../bytes/arena.ts";
import { decodeLeniently, withPadding } from "../../bytes/bytes.ts";
import { patternOf } from "../../expr/pattern.ts";
import { isUtf8 } from "../../kernels/search.ts";
import { chunkOf } from "../blocks/decoder.ts";
import { CellBytes } from "../fields/cells.ts";
import { asLatin1 } from "../fields/latin1.ts";
import { type Chunk, CR, cutAtLine, newlineOf, SPACE } from "../format.ts";
import type { ReadOptions } from "../options.ts";
import type { Bounds, Grammar } from "./grammar.ts";

/** The whole lines of a chunk that are not blank, and where the first line begins that is not whole. */
export function linesOf({ bytes, start, end, isLast }: Chunk, newline: number): { lines: Bounds; end: number } {
  const lines: Bounds = [], text = asLatin1(bytes, end);
  const mark = String.fromCharCode(newline);
  let at = start;
  while (at < end) {
    const found = text.indexOf(mark, at);
    if (found < 0 && !isLast) break;
    let stop = found < 0 ? end : found, first = at;
    const next = Math.min(stop + 1, end);
    while (stop > at && bytes[stop - 1] === CR) stop--;
    while (first < stop && bytes[first] <= SPACE) first++;
    if (first < stop) lines.push(at, stop);
    at = next;
  }
  return { lines, end: at };
}

/** The text of each line or record. */
export function textsOf({ bytes, end }: Chunk, bounds: Bounds): string[] {
  const whole = isUtf8(bytes, 0, end) ? decodeLeniently(bytes, 0, end) : "", texts = [];
  for (let at = 0; at < bounds.length; at += 2) {
    // In ASCII, offsets count characters too, and a slice copies nothing.
    const start = bounds[at], stop = bounds[at + 1];
    texts.push(whole.length === end ? whole.slice(start, stop) : decodeLeniently(bytes, start, stop));
  }
  return texts;
}

/** Tells which lines begin a record. */
export type FirstLines = (chunk: Chunk, lines: Bounds) => boolean[];

/** Gives `undefined` where each line is a record. */
export function firstLinesOf<Layout>(grammar: Grammar<Layout>, options: ReadOptions): FirstLines | undefined {
  const source = options.multiline === true ? grammar.firstLine?.(options) : options.multiline;
  if (source === false || options.multiline === undefined) return undefined;
  if (source) {
    const goesOn = options.multiline === true ? grammar.goesOn : undefined;
    return (chunk, lines) => {
      const texts = textsOf(chunk, lines);
      return patternOf(source).execAll(texts).map((match, index) => Array.isArray(match) && !goesOn?.(texts, index));
    };
  }
  return (chunk, lines) => {
    const parser = grammar.parser(
      new CellBytes(chunk, options, heap),
      grammar.layOut(chunk, [], options).layout,
      lines,
    );
    return Array.from(
      { length: lines.length / 2 },
      (_, n) => parser.parse(lines[2 * n], lines[2 * n + 1], n) === undefined,
    );
  };
}

/** Joins each line that begins no record to the one before. */
export function joined(lines: Bounds, isFirst: boolean[]): Bounds {
  const records: Bounds = [];
  for (let at = 0; at < lines.length; at += 2) {
    if (at === 0 || isFirst[at / 2]) records.push(lines[at], lines[at + 1]);
    else records[records.length - 1] = lines[at + 1];
  }
  return records;
}

const FIRST_LOOK_BYTES = 2 ** 12;

/** Where the last record of a block begins, or 0. */
export function cutBeforeRecord(block: Uint8Array, firstLines: FirstLines): number {
  for (let size = FIRST_LOOK_BYTES, from = block.length; from > 0; size *= 8) {
    from = cutAtLine(block.subarray(0, Math.max(0, block.length - size)));
    const tail = chunkOf(withPadding(block.subarray(from)), block.length - from, false);
    const { lines } = linesOf(tail, newlineOf(tail)), last = firstLines(tail, lines).lastIndexOf(true);
    if (last >= 0) return from + lines[2 * last];
  }
  return 0;
}
