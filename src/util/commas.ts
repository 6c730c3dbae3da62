/** A part of a text, with its position in the whole. */
export interface Span {
  text: string;
  offset: number;
}

/** A quote that follows a letter is an apostrophe, and opens nothing. */
const TOKEN = /(?<!\w)(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)|[^]/g;

/** The text with a `_` for each character inside quotes or brackets, so that a search finds only those outside. */
export function maskNested(text: string): string {
  let depth = 0;
  return text.replace(TOKEN, (token) => {
    if (")]}".includes(token) && depth > 0) depth--;
    const isInside = depth > 0 || token.length > 1;
    if ("([{".includes(token)) depth++;
    return isInside ? "_".repeat(token.length) : token;
  });
}

/** A part of a span, without the white space around it. */
export function partOf({ text, offset }: Span, start: number, end?: number): Span {
  const part = text.slice(start, end);
  return { text: part.trim(), offset: offset + start + part.length - part.trimStart().length };
}

/** Splits at the commas outside quotes and brackets, and leaves out empty parts. */
export function splitAtCommas(span: Span): Span[] {
  const parts = maskNested(span.text).matchAll(/[^,]+/g);
  return Array.from(parts, (part) => partOf(span, part.index, part.index + part[0].length)).filter(({ text }) => text);
}
