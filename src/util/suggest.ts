/** Normalises a column's name by letter case, kinds of space, and the encoding of accents. */
export function looseName(name: string): string {
  return name.normalize().toLowerCase().replace(/\s+/g, " ");
}

/** The candidate that is fewest edits from `word`, ignoring letter case. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let fewest = Infinity;
  for (const candidate of candidates) {
    const edits = editDistance(word, candidate);
    if (edits < fewest) [best, fewest] = [candidate, edits];
  }
  return best;
}

/** ` Did you mean "x"?` when a candidate is close enough to be a misspelling of `word`, else nothing. */
export function didYouMean(word: string, candidates: Iterable<string>): string {
  const best = nearest(word, candidates);
  const isClose = best !== undefined && editDistance(word, best) <= Math.max(1, Math.ceil(word.length / 3));
  return isClose ? ` Did you mean ${JSON.stringify(best)}?` : "";
}

/** Only this many characters are compared, since the cost is quadratic. */
const COMPARED_LENGTH = 100;

/** Insertions, deletions, substitutions and swaps of neighbours. */
function editDistance(first: string, second: string): number {
  const a = first.slice(0, COMPARED_LENGTH).toLowerCase();
  const b = second.slice(0, COMPARED_LENGTH).toLowerCase();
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
