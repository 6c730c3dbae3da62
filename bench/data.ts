/** Gives a whole number from 0 up to, but not including, `below`. */
export type Random = (below: number) => number;

/** The same seed gives the same numbers on every machine. */
export function seeded(state: number): Random {
  return (below) => {
    state = Math.imul(state, 1664525) + 1013904223 | 0;
    return Math.floor((state >>> 0) / 2 ** 32 * below);
  };
}
