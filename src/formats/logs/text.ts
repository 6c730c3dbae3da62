// The format `text` under the option `multiline`.
import type { Reader } from "../format.ts";
import type { ReadOptions } from "../options.ts";
import type { Grammar } from "./grammar.ts";
import { logReader } from "./reader.ts";
import { type TableLayout, TableParser } from "./table.ts";

/** How the further lines of a stack trace begin in Java, Python, JavaScript, .NET and their like. */
const GOES_ON = [
  String.raw`[\s}]|\]\s*$`,
  "Caused by:|Traceback \\(|During handling of|The above exception",
  String.raw`[\w.$]{0,200}(?:Error|Exception|Throwable)(?::|$)`,
];

/**
 * Python names the exception below its frames, and a class may have any name. Where the lines above are not at hand,
 * it may be one, so no block is cut there.
 */
function endsTraceback(lines: string[], index: number): boolean {
  if (!/^[A-Za-z_][\w.<>]*(: |:?$)/.test(lines[index])) return false;
  while (--index >= 0 && lines[index].startsWith("  ")) if (lines[index].startsWith('  File "')) return true;
  return index < 0;
}

const textRecords: Grammar<TableLayout> = {
  firstLine: () => `^(?!${GOES_ON.join("|")})`,
  goesOn: endsTraceback,
  layOut: () => ({ layout: { columns: [{ name: "line", type: "string" }] } }),
  parser: (cells, layout, records) => new TextParser(cells, layout, records),
};

export function textRecordReader(options: ReadOptions): Reader {
  return logReader(textRecords, options);
}

class TextParser extends TableParser {
  protected override readonly hasKnownTypes = true;

  protected read(start: number, end: number): undefined {
    this.setLines(0, start, end);
  }
}
