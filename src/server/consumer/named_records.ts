// An event of a trigger that `namesRecords` has none in the log. They are fetched when its turn comes, and may be more
// than fits in memory. So they go through the flow in parts, each with a checkpoint that notes how far they have come.
// The log's cursor moves past the event with the last part, and no other event begins before that.

import type { Piece } from "../../contracts/source.ts";
import type { Key } from "../../contracts/store.ts";
import type { Advance } from "../../contracts/topic.ts";
import type { Transaction } from "../../contracts/transaction.ts";
import type { Fate } from "../../contracts/trigger.ts";
import { decodeValue, fromBytes, toBytes } from "../../data/codec.ts";
import type { Provenance } from "../../data/lineage.ts";
import type { Fields } from "../../data/value.ts";
import type { StoredEvent } from "../../messaging/event.ts";
import { FlowKeys } from "../../stored/keys.ts";
import { displayPath } from "../../util/paths.ts";
import { localId } from "../keys.ts";
import { writeAdvance } from "./cursors.ts";
import type { ReaderHost } from "./feed_reader.ts";
import type { TriggerInput } from "./trigger_input.ts";

/** It is stored as JSON while an event is partly through. */
interface Progress {
  event: StoredEvent["position"];
}

/** Does a round that takes the event from its log. */
export type Take = (round: (advance: Advance) => Promise<void>) => Promise<unknown>;

export function namesRecords(event: StoredEvent, { processor }: ReaderHost): boolean {
  return event.metadata.length > 0 && event.records.length === 0 &&
    !!processor.inputOf(event.trigger)?.admission?.contentsOf;
}

/** The event within which the flow has stopped, if any. */
export async function progressOf({ options: { store, plan } }: ReaderHost): Promise<Progress | undefined> {
  const entry = await store.get(new FlowKeys(plan.name).partialEvent);
  return entry && fromBytes(entry.value);
}

/** One event whose records are fetched. */
export class NamedRecords {
  readonly #input: TriggerInput;
  readonly #metadata: Fields;

  constructor(readonly event: StoredEvent, readonly take: Take, readonly host: ReaderHost) {
    this.#input = host.processor.inputOf(event.trigger)!;
    this.#metadata = new Map([
      ...this.#input.node.step.trigger!.metadata ?? [],
      ...decodeValue(event.metadata) as Fields,
    ]);
  }

  /** If the flow stops meanwhile, the rest is left for the next start. */
  async send(): Promise<void> {
    const { host, event } = this, { processor: { redelivery }, options: { keys, plan, store }, signal } = host;
    const contents = await this.#input.admission!.contentsOf!(this.#metadata, this.#input.node.context);
    // The position belongs to the file, which fires again if its trigger is taken out meanwhile and put back.
    const { partialEvent } = new FlowKeys(plan.name), partialFile = [...keys.partialFiles, ...contents.key];
    const [progress, stored] = await store.getMany([partialEvent, partialFile]);
    const from = stored && fromBytes<string>(stored.value);
    const heldEvents = redelivery.holdsEvents;
    let last: Piece | undefined, isLong = from !== undefined;
    // A part is known not to be the last only once the next has been read.
    for await (const next of contents.read(from, signal)) {
      const part = last, position = part?.position as string;
      last = next;
      if (!part) continue;
      await host.untilRoom(undefined, false);
      await host.exclusively(() => {
        isLong = redelivery.holdsEvents = true;
        return this.#sendPart(part, contents.key, 0, (transaction) => {
          transaction.write(partialEvent, toBytes({ event: event.position } satisfies Progress));
          transaction.write(partialFile, toBytes(position));
        });
      });
      if (signal.aborted) return;
    }
    await host.exclusively(async () => {
      await this.take((advance) =>
        this.#sendPart(last, contents.key, isLong ? 1 : undefined, (transaction) => {
          writeAdvance(transaction, advance);
          if (isLong || progress) transaction.write(partialEvent, null);
          if (isLong) transaction.write(partialFile, null);
          transaction.write(contents.key, last ? toBytes({ is: "read" } satisfies Fate) : null);
        })
      );
      redelivery.holdsEvents = heldEvents;
      if (isLong) await redelivery.releaseAllEvents();
    });
  }

  /** `share` is how much of the event the part completes, and is absent if it is the only one. */
  async #sendPart(
    part: Piece | undefined,
    fateKey: Key,
    share: 0 | 1 | undefined,
    write: (transaction: Transaction) => void,
  ): Promise<void> {
    const { processor } = this.host,
      { trigger, position, time, hops, trace } = this.event,
      id = localId(trigger, position);
    const barrier = share === 0 ? processor.coordinator.barrier() : processor.barrier();
    processor.replies.cause = { hops, trace };
    processor.begin(share === undefined ? "whole" : "long", id);
    if (part) {
      const error = part.rejects?.find(({ isFatal }) => isFatal)?.error.message;
      const file = displayPath(this.#metadata.get("path") as string), isEmpty = part.batch.size === 0;
      processor.checkpoints.tallies!.begin(id, { trigger, time, hops, trace, share, fateKey, error, file, isEmpty });
      await this.#input.admit(this.#ofEvent(part));
      // That a guard has kept out one part says nothing of the others.
      if (share !== undefined) this.#input.guarded.clear();
      processor.noteGuarded(barrier.outcomes);
    }
    barrier.pendingWrites.push({ write });
    await processor.pipeline.flush(barrier);
  }

  /** A record's place in its file tells it from the others. What can't be read fails the event, and not the flow. */
  #ofEvent({ batch, rejects = [] }: Piece): Piece {
    const { trigger: source, position, time: timestamp, hops, trace } = this.event, metadata = this.#metadata;
    const ofEvent = ({ position: place, file, line }: Provenance): Provenance => {
      return { source, position, path: [place as number], timestamp, file, line, metadata, hops, trace };
    };
    return {
      batch: batch.withLineage((row) => ofEvent(batch.lineage(row))),
      rejects: rejects.map(({ isFatal: _, ...reject }) => ({ ...reject, provenance: ofEvent(reject.provenance) })),
    };
  }
}
