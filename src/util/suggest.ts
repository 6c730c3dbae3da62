/** Normalises a column's name by letter case, kinds of space, and the encoding of accents. */
export function looseName(name: string): string {
  return name.normalize().toLowerCase().replace(/\s+/g, " ");
}

/** ` Did you mean "x"?` for the candidate of which `word` is most likely a misspelling, if there is one. */
export function didYouMean(word: string, candidates: Iterable<string>): string {
  const written = bareName(word);
  let best: string | undefined, least = Infinity;
  for (const candidate of candidates) {
    const size = slipBetween(written, bareName(candidate));
    if (size < least) [best, least] = [candidate, size];
  }
  return best === undefined ? "" : ` Did you mean ${JSON.stringify(best)}?`;
}

/** A name without letter case and separators, so that `groupBy` and `group_by` are the same. */
export function bareName(name: string): string {
  return name.normalize().toLowerCase().replace(/[\s_-]/g, "");
}

/**
 * How large a slip turns one word into the other, or `Infinity` if none is likely to. Short words that are an edit apart
 * are mostly different words, as `sin` and `min` are, or `std` and `str`.
 */
function slipBetween(a: string, b: string): number {
  const edits = editDistance(a, b), length = Math.max(a.length, b.length), startAlike = a[0] === b[0];
  if (edits !== 1) return edits === 0 || (edits === 2 && length >= 8 && startAlike) ? edits : Infinity;
  const isSwap = [...a].sort().join() === [...b].sort().join();
  if (isSwap) return 0.5;
  const isLikely = length === 3 ? startAlike && (a.length !== b.length || a[2] === b[2]) : length > 3 && startAlike;
  return isLikely || length >= 6 ? 1 : Infinity;
}

/** Only this many characters are compared, since the cost is quadratic. */
const COMPARED_LENGTH = 100;

/** Insertions, deletions, substitutions and swaps of neighbours. */
function editDistance(first: string, second: string): number {
  const a = first.slice(0, COMPARED_LENGTH);
  const b = second.slice(0, COMPARED_LENGTH);
  const table = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const row = table[i] = [i];
    for (let j = 1; j <= b.length; j++) {
      row[j] = Math.min(table[i - 1][j] + 1, row[j - 1] + 1, table[i - 1][j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1));
      const isSwap = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      if (isSwap) row[j] = Math.min(row[j], table[i - 2][j - 2] + 1);
    }
  }
  return table[a.length][b.length];
}
