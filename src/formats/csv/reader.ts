import { CR, cutAtLine, LF, QUOTE, type Reader, type ReadingFacts } from "../format.ts";
import type { ReadOptions } from "../options.ts";
import type { CsvDialect } from "./dialect.ts";
import { readHead } from "./head.ts";
import { withTypes } from "./inference.ts";
import { scanCsv } from "./scan.ts";

/**
 * `delimiters` are those to choose from when the options name none, the default first. What is `known` of the dialect
 * need not be worked out.
 */
export function csvReader(
  options: ReadOptions,
  delimiters: string,
  known: Partial<CsvDialect> = {},
): Reader<CsvDialect> {
  const edges = new Set([LF, CR, ...Array.from(options.delimiter ?? delimiters, (each) => each.charCodeAt(0))]);
  return {
    cutter: () => options.quotes === "none" ? cutAtLine : (block) => cutOutsideQuotes(block, edges),
    head(chunk) {
      const head = readHead(chunk, options, delimiters, known.newline);
      return head && withTypes({ ...head, dialect: { ...head.dialect, ...known } }, chunk, options);
    },
    scan: scanCsv,
    facts: factsOf,
    overrunHint: "Look for a quote that is never closed",
  };
}

function factsOf({ delimiter, columns }: CsvDialect): ReadingFacts {
  const among = (wanted: string[]) => wanted.filter((each) => columns.some(({ notation }) => notation === each));
  const marks = among(["comma", "point"]).map((mark) => mark === "comma" ? "," : "."),
    orders = among(["dmy", "mdy", "ymd"]);
  return {
    delimiter: String.fromCharCode(delimiter),
    ...marks.includes(",") && { decimal: marks.join(" and ") },
    ...orders.length > 0 && { date_order: orders.join(" and ") },
  };
}

const LOOK_BACK = 16 * 1024;

/**
 * The last line end that seems to lie outside quotes. The nearest unpaired quote before it tells: one that follows
 * ordinary text closes a field, and one that follows a delimiter most likely opens it.
 */
function cutOutsideQuotes(block: Uint8Array, edges: Set<number>): number {
  const lastLine = cutAtLine(block);
  const floor = Math.max(0, lastLine - LOOK_BACK);
  const tail = block.subarray(floor, lastLine);
  let cut = tail.length;
  for (let at = cut; at > 0 && (at = tail.lastIndexOf(QUOTE, at - 1)) > 0;) {
    const runEnd = at + 1;
    while (tail[at - 1] === QUOTE) at--;
    if ((runEnd - at) % 2 === 0) continue;
    const opens = edges.has(tail[at - 1]) && !edges.has(tail[runEnd]);
    if (!opens) break;
    at = cut = cutAtLine(tail.subarray(0, at + 1));
  }
  return cut > 0 ? floor + cut : lastLine;
}
