/** `1 record`, `12,000 records`. */
export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** `toLocaleString` would load the locale data, which takes longer than a small run. */
export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function truncate(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}

/** As one word of a POSIX shell, in quotes only if it needs them. */
export function shellWord(text: string): string {
  return /^[\p{L}\p{N}_./:@=-]+$/u.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
