import { MAX_DEPTH } from "../util/limits.ts";
import { ExpressionError } from "./syntax.ts";

/** Literal text, or the inside of one `${…}`. `offset` is where `text` starts in the whole. */
export interface TemplatePart {
  isPlaceholder: boolean;
  text: string;
  offset: number;
}

/** Cuts text at each `${…}`. Literal parts are never empty or adjacent, and have `$${` turned into `${`. */
export function splitTemplate(text: string): TemplatePart[] {
  const parts: TemplatePart[] = [];
  let start = 0;
  const addLiteral = (end: number) => {
    if (end === start) return;
    parts.push({ isPlaceholder: false, text: text.slice(start, end).replaceAll("$${", () => "${"), offset: start });
  };
  for (let at = text.indexOf("${"); at >= 0; at = text.indexOf("${", at + 1)) {
    if (text[at - 1] === "$") continue;
    addLiteral(at);
    const end = endOfPlaceholder(text, at);
    parts.push({ isPlaceholder: true, text: text.slice(at + 2, end), offset: at + 2 });
    start = end + 1;
    at = end;
  }
  addLiteral(text.length);
  return parts;
}

/** Where the `}` is that closes the `${` at `start`. */
export function endOfPlaceholder(text: string, start: number): number {
  // The default of an environment variable is plain text, in which an apostrophe opens nothing.
  const hasQuotes = !text.startsWith("env:", start + 2);
  const closers = ["}"];
  for (let at = start + 2; at < text.length && closers.length <= MAX_DEPTH; at++) {
    const char = text[at], closer = closers.at(-1);
    if (char === closer) {
      closers.pop();
      if (closers.length === 0) return at;
    } else if (closer === "}") {
      if (char === "{") closers.push("}");
      else if (hasQuotes && (char === '"' || char === "'")) closers.push(char);
    } else if (char === "\\") at++;
    else if (char === "{" && text[at - 1] === "$" && text[at - 2] !== "$") closers.push("}");
  }
  if (closers.length > MAX_DEPTH) throw nestedTooDeep(start);
  throw new ExpressionError('this "${" is never closed. Add "}", or write "$${" for the characters themselves', start);
}

export function nestedTooDeep(offset: number): ExpressionError {
  const message = `the expression nests or chains more than ${MAX_DEPTH} operations`;
  return new ExpressionError(`${message}. Compute it in parts, or test many values with "in [...]"`, offset);
}
