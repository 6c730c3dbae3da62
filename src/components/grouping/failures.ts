import type { Output } from "../../contracts/output.ts";

/** An output for the work on one batch. */
export interface WatchedOutput extends Output {
  /** The row whose failure ends the run. No result may take in a later one, since it would lack this one. */
  fatalRow: number;
}

export function watchFailures(out: Output): WatchedOutput {
  const watched: WatchedOutput = {
    ...out,
    fatalRow: Infinity,
    fail(batch, row, error) {
      if (out.isStrict) watched.fatalRow = Math.min(watched.fatalRow, row);
      out.fail(batch, row, error);
    },
  };
  return watched;
}
