// Many programs that write CSV do not double the quotes in a cell. A line that breaks RFC 4180 is read again here. The
// forms never span lines, so a quote that is missing can't make one record swallow another.
import { TAB } from "../format.ts";

/** The cells of one line, or `undefined` if a quoted cell does not end on it. */
export function splitLoosely(line: string, delimiter: number): string[] | undefined {
  const forms = formsByDelimiter.getOrInsertComputed(delimiter, formsOf);
  const cells: string[] = [];
  for (let at = 0; at <= line.length; at++) {
    let match: RegExpExecArray | null = null, form: Form | undefined;
    for (form of forms) {
      form.pattern.lastIndex = at;
      if ((match = form.pattern.exec(line))) break;
    }
    if (!match) return undefined;
    const [spelling, inner] = match;
    cells.push(inner?.replace(form!.escapes ?? /"(")/g, "$1") ?? spelling);
    at += spelling.length;
  }
  return cells;
}

/** A way to write a cell. Its group is what stands in quotes. Without a group, the cell is kept as it is spelt. */
interface Form {
  pattern: RegExp;
  escapes?: RegExp;
}

const formsByDelimiter = new Map<number, Form[]>();

/** The first form that matches up to a delimiter or the end of the line counts. */
function formsOf(delimiter: number): Form[] {
  const mark = `\\x${delimiter.toString(16).padStart(2, "0")}`, plain = `[^${mark}]`;
  const form = (source: string, escapes?: RegExp) => ({ pattern: new RegExp(`${source}(?=${mark}|$)`, "ys"), escapes });
  return [
    // "a \"b\"", as MySQL and PHP write it. A lone backslash before the last quote ends a Windows path.
    form(String.raw`"((?:[^"\\]|\\[^"])*\\"(?:[^"\\]|\\.)*)"`, /\\(["\\])/g),
    // RFC 4180, also with spaces around it, or as the formula ="007" that keeps Excel from dropping zeros.
    form(`(?:=| *)"((?:[^"]|"")*)" *?`),
    // 55" screen
    form(`(?!")${plain}*`),
    // "Blue" paint, and "Blue" or "Red"
    form(`"[^"]*[^" ]"(?:[^"${mark}]*"[^"${mark}]*")*[^"${mark}]*`),
    // "a "b" c", and "55" screen"
    form(`"([^"]*".*?)"`),
    // Programs that write tabs mostly quote nothing.
    ...delimiter === TAB ? [form(`${plain}*`)] : [],
  ];
}
