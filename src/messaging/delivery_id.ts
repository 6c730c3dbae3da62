import type { Batch } from "../data/batch.ts";
import type { StepContext } from "../contracts/context.ts";
import { sha256 } from "../util/hash.ts";
import { toJson } from "../data/json_write.ts";
import { type BareProvenance, type Provenance, recordId } from "../data/lineage.ts";
import type { PlanEdge, PlanStep } from "../contracts/plan.ts";

/** A position that can stand in a header as it is. */
const PLAIN_POSITION = /^[!-~]{1,150}$/;
const MOST_PATH_STEPS = 8;

/**
 * Gives an idempotency key, as a UUID, for each record that comes from the step `from`. It is derived from the record's
 * origin and not from its contents, so a `now()` on the way does not change it.
 */
export function deliveryIds(batch: Batch, from: string, context: StepContext): (row: number) => string {
  const origins = new RecordOrigins(batch, from, context);
  return (row) => {
    const provenance = batch.lineage(row), { position, path } = provenance, copy = origins.copyOf(row, provenance);
    // A hash costs a tenth of a call. So if the position is a number, the key is one hash for the source and then that
    // number.
    const isNumbered = !copy && !path?.length && Number.isInteger(position) && Number(position) < 2 ** 48;
    const hex = isNumbered
      ? origins.seriesOf(provenance) + position.toString(16).padStart(12, "0")
      : origins.hashOf(provenance, copy);
    return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(12, 15)}-8${hex.slice(15, 18)}-${hex.slice(18, 30)}`;
  };
}

/** Likewise for messages, whose ids need not be UUIDs. A hash would cost more than all else that is done for one. */
export function messageIds(
  batch: Batch,
  from: string,
  context: StepContext,
): (row: number, provenance: BareProvenance) => string {
  const origins = new RecordOrigins(batch, from, context), plainPrefixes = new Map<string, boolean>();
  // To look at the characters of each position would cost as much as to write its record.
  const hasPlainPrefix = (provenance: BareProvenance, prefix: string) => {
    let isPlain = plainPrefixes.get(prefix);
    if (isPlain !== undefined) return isPlain;
    isPlain = provenance.position === prefix + provenance.number &&
      PLAIN_POSITION.test(prefix + Number.MAX_SAFE_INTEGER);
    return (plainPrefixes.set(prefix, isPlain), isPlain);
  };
  return (row, provenance) => {
    const { path, prefix } = provenance, copy = origins.copyOf(row, provenance);
    const isKnown = prefix !== undefined && hasPlainPrefix(provenance, prefix);
    const position = isKnown ? prefix + provenance.number : provenance.position;
    const isPlain = isKnown || typeof position === "number" || PLAIN_POSITION.test(position);
    if (copy || !isPlain || (path && path.length > MOST_PATH_STEPS)) return origins.hashOf(provenance, copy);
    // The path comes first, as the position may have any character.
    const series = origins.seriesOf(provenance);
    return path?.length ? `${series}.${path.join(".")}-${position}` : `${series}-${position}`;
  };
}

/** What tells the records of a batch from all others that a step delivers. */
class RecordOrigins {
  readonly #runId: string;
  readonly #place: string;
  /** Copies of a record have one id. Once their branches have met, only their contents tell them apart. */
  readonly #hasCopies: boolean;
  /** A resumed run may put other records into a timed batch or window, and a receiver must not drop that as a duplicate. */
  readonly #timed: Set<string>;
  /** Without a loop no metadata is read, which may have to be decoded first. */
  readonly #hasLoop: boolean;
  readonly #series = new Map<string, string>();
  #last?: { run: string; source: string; hash: string };

  constructor(readonly batch: Batch, from: string, { plan, step, runId }: StepContext) {
    this.#runId = runId;
    this.#place = toJson([plan.name, step.id, from]);
    this.#hasCopies = joinsBranches(plan.edges, from);
    this.#timed = new Set(plan.steps.filter(gathersByClock).map(({ id }) => id));
    this.#hasLoop = plan.edges.some(({ role }) => role === "back");
  }

  /** What tells the record from others with its id, if there can be any. */
  copyOf(row: number, provenance: Provenance): string {
    const rounds = this.#hasLoop ? this.batch.lineage(row).metadata?.get("rounds") : undefined;
    const needsContents = this.#hasCopies || this.#timed.has(provenance.source);
    return needsContents || rounds ? toJson([rounds ?? null, needsContents ? this.batch.record(row) : null]) : "";
  }

  /** One short hash for all the records that a source gave in a run. */
  seriesOf({ run = this.#runId, source }: Provenance): string {
    if (this.#last?.run !== run || this.#last.source !== source) {
      const hash = this.#series.getOrInsertComputed(`${this.#place}\n${run}\n${source}`, sha256).slice(0, 18);
      this.#last = { run, source, hash };
    }
    return this.#last.hash;
  }

  hashOf(provenance: Provenance, copy: string): string {
    return sha256(`${this.#place}\n${provenance.run ?? this.#runId}\n${copy}\n${recordId(provenance)}`);
  }
}

function gathersByClock({ options }: PlanStep): boolean {
  const window = options.window as { size: { isTime: boolean }; time?: unknown } | undefined;
  return options.within !== undefined || (!!window?.size.isTime && !window.time);
}

/** Whether two paths lead from some step to this one. */
function joinsBranches(edges: readonly PlanEdge[], id: string): boolean {
  const found = new Set([id]);
  for (const each of found) {
    for (const { from, to, role } of edges) {
      if (to !== each || role === "back" || role === "side") continue;
      if (found.has(from)) return true;
      found.add(from);
    }
  }
  return false;
}
