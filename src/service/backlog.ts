import type { BacklogRecord, RequestSummary } from "../api/mod.ts";
import { maskCredentials } from "../data/masking.ts";
import type { Page } from "../util/page.ts";
import type { ServiceContext } from "./context.ts";
import { commonFields, type Item, listPage, type Query, scan, type Selection } from "./listing.ts";
import { submit } from "./requests.ts";

export type BacklogItem = Item<BacklogRecord>;

export function listBacklog(context: ServiceContext, query: Query): Promise<Page<BacklogItem>> {
  return listPage<BacklogItem>(context, query, {
    categories: ["backlog"],
    itemOf(stored, [request]) {
      const { outage } = stored.backlog!;
      return {
        ...commonFields(stored, context),
        error: outage ? context.mask(maskCredentials(outage.message, stored.record, stored.provenance)) : null,
        down_since: outage ? new Date(outage.since).toISOString() : null,
        queued: request ? "fail" : null,
      };
    },
  });
}

export function failBacklog(context: ServiceContext, selection: Selection): Promise<RequestSummary> {
  return submit(context, {
    request: { action: "fail" },
    scan: () => scan(context, ["backlog"], selection),
    ids: selection.ids,
  });
}
