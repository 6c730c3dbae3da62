import type { DeadLetter, RequestSummary } from "../api/mod.ts";
import { RAW_BASE64 } from "../contracts/broker.ts";
import type { Stored } from "../contracts/envelope.ts";
import { messagePlaceOf } from "../data/lineage.ts";
import { maskCredentials, maskValue } from "../data/masking.ts";
import type { Value } from "../data/value.ts";
import type { Page } from "../util/page.ts";
import type { ServiceContext } from "./context.ts";
import { commonFields, type Item, listPage, type Query, scan, type Selection } from "./listing.ts";
import { RedriveTracker } from "./redrive_tracker.ts";
import { submit } from "./requests.ts";

export type DeadLetterItem = Omit<Item<DeadLetter>, "meta"> & { meta?: Value };

export function listDeadLetters(context: ServiceContext, query: Query): Promise<Page<DeadLetterItem>> {
  return listPage<DeadLetterItem>(context, query, {
    categories: ["dead"],
    itemOf: (stored, [first]) => ({
      ...commonFields(stored, context),
      error: context.mask(maskCredentials(stored.error!.message, stored.record, stored.provenance)),
      class: stored.error!.class,
      attempts: stored.attempts,
      raw: stored.raw === undefined ? null : context.mask(stored.raw),
      ...exactBytesOf(stored, context),
      ...metaOf(stored, context),
      queued: first?.request.action as DeadLetterItem["queued"] ?? null,
    }),
  });
}

/** Each byte is taken for a character, so that secrets are masked here too. */
function exactBytesOf({ raw, provenance }: Stored, { mask }: ServiceContext): Pick<DeadLetter, "raw_base64"> {
  const bytes = raw === undefined ? undefined : provenance.metadata?.get(RAW_BASE64);
  return typeof bytes === "string" ? { raw_base64: btoa(mask(atob(bytes))) } : {};
}

function metaOf({ provenance }: Stored, { mask }: ServiceContext): Pick<DeadLetterItem, "meta"> {
  if (messagePlaceOf(provenance) === undefined) return {};
  const { metadata } = provenance;
  return { meta: maskValue(new Map(["key", "headers"].map((name) => [name, metadata!.get(name) ?? null])), mask) };
}

export async function resolveDeadLetters(
  context: ServiceContext,
  selection: Selection,
  action: "retry" | "drop",
): Promise<RequestSummary> {
  const tracker = new RedriveTracker(context);
  const summary = await submit(context, {
    request: { action },
    scan: () => scan(context, ["dead"], selection),
    ids: selection.ids,
    // Repeating a queued request is harmless, and lets a command finish what an earlier one could not apply.
    whyRefused(letter, queued) {
      const other = queued.find(({ request }) => request.action !== action);
      if (!other && action === "retry") tracker.add(letter);
      return other && `a ${other.request.action} of it is queued already`;
    },
  });
  return await tracker.complete(summary);
}
