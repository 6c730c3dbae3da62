import type { RecordError } from "../../core/errors.ts";
import type { Cause } from "../../core/event.ts";
import type { Provenance } from "../../core/lineage.ts";
import type { Ending } from "../../core/trigger.ts";
import type { Node } from "../../engine/node.ts";
import type { Callers } from "../callers.ts";
import { localId } from "../keys.ts";

interface Tally {
  replies: unknown[];
  failure?: Ending;
  parked: number;
}

/** Follows the events that callers wait for through the flow. It is the flow's `Host.serving`. */
export class Endings {
  cause: Cause = {};
  /** Where events go through one at a time, the local id of that one. Records that steps make count as its own. */
  current?: string;
  readonly #tallies = new Map<string, Tally>();

  constructor(readonly callers: Callers, readonly mask: (text: string) => string) {}

  isAwaited(provenance: Provenance): boolean {
    return this.#tallyOf(provenance) !== undefined;
  }

  reply(provenance: Provenance, reply: unknown): void {
    this.#tallyOf(provenance)?.replies.push(reply);
  }

  failed(provenance: Provenance, { id: step, step: { type } }: Node, error: RecordError): void {
    const tally = this.#tallyOf(provenance), kind = type === "assert" || type === "schema" ? "invalid" : "error";
    if (tally) tally.failure ??= { is: "failed", kind, step, message: this.mask(error.message) };
  }

  /** `change` is 1 as a record is parked, and -1 as it comes back. */
  parked(provenance: Provenance, change: number): void {
    const tally = this.#tallyOf(provenance);
    if (tally) tally.parked += change;
  }

  /** A commit covers these events. A caller whose records are parked, and have given no reply, waits on. */
  committed(ids: Iterable<string>): void {
    for (const id of ids) if (this.callers.has(id)) this.#tallies.getOrInsert(id, { replies: [], parked: 0 });
    for (const [id, { replies, failure, parked }] of this.#tallies) {
      if (!failure && replies.length === 0 && parked > 0 && this.callers.has(id)) continue;
      this.callers.end(id, failure ?? (replies.length > 0 ? { is: "replied", replies } : { is: "filtered" }));
      this.#tallies.delete(id);
    }
  }

  #tallyOf({ source, position, hops }: Provenance): Tally | undefined {
    if (this.callers.size === 0) return undefined;
    const id = hops === undefined ? this.current : localId(source, position);
    if (id !== undefined && this.callers.has(id)) return this.#tallies.getOrInsert(id, { replies: [], parked: 0 });
  }
}
