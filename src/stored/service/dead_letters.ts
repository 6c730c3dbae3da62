import type { ErrorClass } from "../../util/errors.ts";
import type { Page, Paging } from "../../util/page.ts";
import { type Desk, type Item, itemOf, pageOf, scan, type Selection } from "./desk.ts";
import { Redriven } from "./redriven.ts";
import { carryOut, type Tally } from "./requests.ts";

export interface DeadLetterItem extends Item {
  error: string;
  class: ErrorClass;
  attempts: number;
  /** The text of a row that could not be parsed. */
  raw: string | null;
  /** What will be done with it once its flow runs on. */
  queued: "retry" | "drop" | null;
}

export function listDeadLetters(desk: Desk, query: Selection & Paging = {}): Promise<Page<DeadLetterItem>> {
  return pageOf(desk, ["dead"], query, (stored, [first]) => {
    const { error, attempts, raw } = stored;
    const shown = raw === undefined ? null : desk.mask(raw);
    return {
      ...itemOf(stored, desk),
      error: desk.mask(error!.message),
      class: error!.class,
      attempts,
      raw: shown,
      queued: first?.request.action as DeadLetterItem["queued"] ?? null,
    };
  });
}

/** `retry` has each enter the step that it failed at, in the flow as it now is. */
export async function resolveDeadLetters(desk: Desk, selection: Selection, action: "retry" | "drop"): Promise<Tally> {
  const redriven = new Redriven(desk);
  const tally = await carryOut(desk, {
    request: { action },
    scan: () => scan(desk, ["dead"], selection),
    ids: selection.ids,
    // The same request again is harmless, and is how a command takes up what an earlier one could not apply.
    objection(letter, queued) {
      const other = queued.find(({ request }) => request.action !== action);
      if (!other && action === "retry") redriven.add(letter);
      return other && `a ${other.request.action} of it is queued already`;
    },
  });
  return await redriven.settle(tally);
}
