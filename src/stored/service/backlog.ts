import type { Page, Paging } from "../../util/page.ts";
import { type Desk, type Item, itemOf, pageOf, scan, type Selection } from "./desk.ts";
import { carryOut, type Tally } from "./requests.ts";

/** A record that waits for the destination of a step that calls out. */
export interface BacklogItem extends Item {
  /** Once a call for it has met an outage: the latest error, and when the outage began. */
  error: string | null;
  down_since: string | null;
  /** What will be done with it once its flow runs on. */
  queued: "fail" | null;
}

export function listBacklog(desk: Desk, query: Selection & Paging = {}): Promise<Page<BacklogItem>> {
  return pageOf(desk, ["backlog"], query, (stored, [first]) => {
    const { outage } = stored.backlog!;
    return {
      ...itemOf(stored, desk),
      error: outage ? desk.mask(outage.message) : null,
      down_since: outage ? new Date(outage.since).toISOString() : null,
      queued: first ? "fail" : null,
    };
  });
}

/** Makes dead letters of the records, so that those behind them get their turn. */
export function failBacklog(desk: Desk, selection: Selection): Promise<Tally> {
  return carryOut(desk, {
    request: { action: "fail" },
    scan: () => scan(desk, ["backlog"], selection),
    ids: selection.ids,
  });
}
