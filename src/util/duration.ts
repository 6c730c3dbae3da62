const UNITS: Record<string, number> = { w: 604_800_000, d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
const PART = /(\d+(?:\.\d+)?) *(ms|[wdhms]) */gy;

/** The milliseconds in `250ms`, `5s`, `1h30m` or `7d`, or `undefined` if `text` is no duration. */
export function parseDuration(text: string): number | undefined {
  const parts = [...text.toLowerCase().matchAll(PART)];
  if (parts.length === 0 || parts.reduce((length, [part]) => length + part.length, 0) < text.length) return undefined;
  return parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * UNITS[unit], 0);
}

/** The two largest units of a duration, for people. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.round(milliseconds)}ms`;
  if (milliseconds < UNITS.m) return `${Number((milliseconds / 1000).toFixed(1))}s`;
  const [large, small] = milliseconds < UNITS.h ? ["m", "s"] : milliseconds < UNITS.d ? ["h", "m"] : ["d", "h"];
  const rest = Math.floor(milliseconds % UNITS[large] / UNITS[small]);
  return `${Math.floor(milliseconds / UNITS[large])}${large}${rest ? rest + small : ""}`;
}
