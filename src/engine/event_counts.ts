import type { Batch } from "../data/batch.ts";
import { eventOf, type Provenance } from "../data/lineage.ts";

/** Records of one event that a source gave, a sink wrote, or a step sent to its `errors_to`. */
export interface EventCount {
  /** Of the first of them. */
  provenance: Provenance;
  as: "read" | "written" | "failed";
  count: number;
}

/** Adds a count for each run of rows that belong to one event. */
export function addEventCounts(counts: EventCount[], as: EventCount["as"], batch: Batch): void {
  let last: EventCount | undefined, lastEvent: string | undefined;
  for (const row of batch.rows) {
    const provenance = batch.lineage(row), event = eventOf(provenance);
    if (last && event === lastEvent) last.count++;
    else counts.push(last = { provenance, as, count: 1 });
    lastEvent = event;
  }
}
