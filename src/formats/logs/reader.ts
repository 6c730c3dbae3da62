import { type Arena, heap } from "../../bytes/arena.ts";
import { RecordError } from "../../util/errors.ts";
import { CellBytes, isSample } from "../fields/cells.ts";
import { type BadSpan, type Chunk, cutAtLine, type Dialect, newlineOf, type Reader } from "../format.ts";
import type { ReadOptions } from "../options.ts";
import { type Bounds, type Grammar, NO_RECORD } from "./grammar.ts";
import { cutBeforeRecord, firstLinesOf, joined, linesOf } from "./lines.ts";

/** A program may be held up between the lines of one stack trace, but hardly for so many milliseconds. */
const PAUSE = 1000;

/** Reads lines by a grammar, one to a record or as the option `multiline` says. */
export function logReader<Layout>(
  grammar: Grammar<Layout>,
  options: ReadOptions,
): Reader<Dialect & { layout: Layout }> {
  const firstLines = firstLinesOf(grammar, options);

  function recordsOf(chunk: Chunk, newline: number): { records: Bounds; end: number } {
    const { lines, end } = linesOf(chunk, newline);
    if (!firstLines) return { records: lines, end };
    // A block that ends with a line ends with a record: see `Reader.pause`.
    const records = joined(lines, firstLines(chunk, lines));
    return { records, end: end < chunk.end ? records.splice(-2)[0] ?? end : end };
  }

  function parse(chunk: Chunk, newline: number, layout: Layout, arena: Arena) {
    const { records, end } = recordsOf(chunk, newline), rows: Bounds = [], bad: BadSpan[] = [];
    const parser = grammar.parser(new CellBytes(chunk, options, arena), layout, records);
    let error: RecordError | undefined;
    for (let at = 0; at < records.length; at += 2) {
      const start = records[at], end = records[at + 1], problem = parser.parse(start, end, at / 2);
      if (problem === undefined) rows.push(start, end);
      else if (problem !== NO_RECORD) {
        // Where one line is bad, all may be, and in the same way.
        bad.push({ start, end, error: error = error?.message === problem ? error : new RecordError(problem) });
      }
    }
    return { parser, rows, bad, end };
  }

  return {
    cutter: () => firstLines ? (block) => cutBeforeRecord(block, firstLines) : cutAtLine,
    pause: firstLines && PAUSE,
    head(chunk) {
      if (!isSample(chunk)) return undefined;
      const newline = newlineOf(chunk), { lines, end: linesEnd } = linesOf(chunk, newline);
      if (lines.length === 0 && !chunk.isLast) return undefined;
      const { layout, taken = 0, skipped } = grammar.layOut(chunk, lines, options);
      if (2 * taken >= lines.length && !chunk.isLast) return undefined;
      const end = taken === 0 ? chunk.start : lines[2 * taken] ?? linesEnd;
      const learned = parse({ ...chunk, start: end }, newline, layout, heap).parser.learn();
      return { dialect: { newline, layout: learned.layout }, end, skipped, isTentative: learned.isTentative };
    },
    scan(chunk, { newline, layout }, _state, arena) {
      const { parser, rows, bad, end } = parse(chunk, newline, layout, arena);
      return {
        backing: parser.backing(),
        startOf: (row) => rows[2 * row],
        endOf: (row) => rows[2 * row + 1],
        bad,
        end,
      };
    },
    overrunHint: firstLines
      ? "Check that `multiline` matches the first line of each record"
      : "Check that the input is text, with line ends",
  };
}
