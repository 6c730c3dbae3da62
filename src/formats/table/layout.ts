import stringWidth from "string-width";

export const GAP = "  ", ELLIPSIS = "…";

/** Without a width to fit, one long cell should not push the columns of every row apart. */
const MAX_PADDED_WIDTH = 60;
/** Narrower text says too little, so columns are left out instead. */
const MIN_CUT_WIDTH = 12;

/** What the cells of a column have needed so far. */
export interface Extent {
  nameWidth: number;
  textWidth: number;
  /** A number is never cut, as a part of it would read as another number. */
  numberWidth: number;
}

/** The widths of as many columns as fit, from the first on. The widest texts give way first. */
export function layOut(extents: readonly Extent[], lineWidth: number | undefined): number[] {
  const widthsAt = (cap: number) =>
    extents.map(({ nameWidth, textWidth, numberWidth }) =>
      Math.max(1, numberWidth, Math.min(cap, Math.max(nameWidth, textWidth)))
    );
  if (lineWidth === undefined) return widthsAt(MAX_PADDED_WIDTH);

  const fits = (widths: number[]) => {
    const marker = widths.length < extents.length ? 1 : -GAP.length;
    return widths.reduce((sum, width) => sum + width + GAP.length, marker) <= lineWidth;
  };
  const narrowest = widthsAt(MIN_CUT_WIDTH);
  let count = Math.min(extents.length, lineWidth), cap = lineWidth;
  while (count > 1 && !fits(narrowest.slice(0, count))) count--;
  while (cap > 1 && !fits(widthsAt(cap).slice(0, count))) cap--;
  return widthsAt(cap).slice(0, count);
}

const PRINTABLE_ASCII = /^[ -~]*$/;

export function widthOf(text: string): number {
  return PRINTABLE_ASCII.test(text) ? text.length : stringWidth(text);
}

let graphemes: Intl.Segmenter | undefined;

/** The text, or its start and an ellipsis if it is wider than `width`. */
export function cut(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  if (PRINTABLE_ASCII.test(text)) return text.slice(0, width - 1) + ELLIPSIS;
  let start = "", room = width - 1;
  for (const { segment } of (graphemes ??= new Intl.Segmenter()).segment(text)) {
    if ((room -= widthOf(segment)) < 0) break;
    start += segment;
  }
  return start + ELLIPSIS;
}

/** Control characters would break the line or steer the terminal, and some others would reorder the line. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (control) => {
    const escape = JSON.stringify(control).slice(1, -1), code = control.charCodeAt(0).toString(16);
    return escape !== control ? escape : code.length > 2 ? `\\u${code}` : `\\x${code}`;
  });
}
