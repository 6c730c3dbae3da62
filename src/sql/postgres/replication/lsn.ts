/** A position in the write-ahead log. A double counts the first 8 PiB of it exactly. */
export type Lsn = number;

const SEGMENT = 2 ** 32;

/** From PostgreSQL's spelling, such as `16/B374D848`. */
export function parseLsn(text: string): Lsn {
  const [high, low] = text.split("/").map((part) => parseInt(part, 16));
  return high * SEGMENT + low;
}

export function formatLsn(lsn: Lsn): string {
  return [Math.floor(lsn / SEGMENT), lsn % SEGMENT].map((part) => part.toString(16).toUpperCase()).join("/");
}
