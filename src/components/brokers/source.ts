import { inTimeOrder } from "../../brokers/time_order.ts";
import type { BrokerConsumer, ConsumerHost } from "../../contracts/broker.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Piece, Reject, Source, SourceRun } from "../../contracts/source.ts";
import type { StepState } from "../../contracts/state.ts";
import { BATCH_ROWS } from "../../data/batch.ts";
import { type Provenance, recordId } from "../../data/lineage.ts";
import type { Fields, Value } from "../../data/value.ts";
import { messageOf, SoharaError } from "../../util/errors.ts";
import { BrokerDecoder } from "./decoder.ts";
import type { MessageReadOptions } from "./options.ts";

interface SourceBroker {
  /** Without one, nothing is taken. */
  group?: string;
  isEndless: boolean;
  consume(host: ConsumerHost): Promise<BrokerConsumer>;
}

/**
 * Under `run`, reads what a broker holds when the run begins. Its position is that of every partition. A group moves on
 * only after the sinks have published, so a run that fails or is killed leaves every message for the next.
 */
export class BrokerSource implements Source {
  readonly #closed = new AbortController();
  readonly #signal: AbortSignal;
  /** Without a group there is nothing to acknowledge. */
  readonly acknowledge?: Source["acknowledge"];
  #consumer?: Promise<BrokerConsumer>;
  #count = 0;

  constructor(readonly options: MessageReadOptions, readonly context: StepContext, readonly broker: SourceBroker) {
    this.#signal = AbortSignal.any([context.signal, this.#closed.signal]);
    if (this.#group) this.acknowledge = this.#acknowledge;
  }

  get isEndless(): boolean {
    return this.broker.isEndless;
  }

  async *read({ position, onEndless }: SourceRun): AsyncGenerator<Piece> {
    const positions: Fields = new Map(position as Fields | null), consumer = await this.#connect(positions);
    const decoder = new BrokerDecoder(this.options, this.context);
    if (this.isEndless) onEndless?.();
    while (await consumer.wait(this.#signal)) {
      for (const batch of inTimeOrder(consumer.take(BATCH_ROWS))) {
        for (const { partition, position } of batch.parts) {
          if (position !== undefined) positions.set(partition, position);
        }
        this.#count += batch.size;
        const piece = { ...await decoder.decode(batch), position: new Map(positions) };
        if (batch.missing && this.context.isStrict) {
          piece.rejects![0].error.message +=
            ". To go on without them, set `on_error: continue` on this step for one run";
        }
        yield this.context.plan.checkpoint ? remembering(piece, this.context.state) : piece;
      }
    }
    this.#signal.throwIfAborted();
  }

  async #acknowledge(positions: Value): Promise<void> {
    try {
      const isResumed = !this.#consumer, consumer = await this.#connect(positions as Fields);
      if (isResumed) await consumer.wait(this.#signal);
      await consumer.acknowledge(Array.from(positions as Fields, ([partition, position]) => ({ partition, position })));
    } catch (cause) {
      const problem = "the results are written, but the broker was not told, which the next run makes up for";
      throw new SoharaError(`${problem}: ${messageOf(cause)}`, { cause });
    }
    if (this.#count === 0) return;
    const messages = this.#count === 1 ? "1 message" : `${this.#count} messages`, { group } = this.options;
    this.context.log("info", `took ${messages} ${group ? `for the group "${group}"` : "from the queue"}`);
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await this.#consumer?.then((consumer) => consumer.close(), () => {});
  }

  /** A dry run joins no group, as even that would take partitions from its members. */
  get #group(): string | undefined {
    return this.context.plan.isDryRun ? undefined : this.broker.group;
  }

  #connect(restored: Fields): Promise<BrokerConsumer> {
    const { host: { clock }, runId, log } = this.context, group = this.#group, { start = "earliest" } = this.options;
    const stored = new Map(restored.entries().filter(([, position]) => position !== null));
    return this.#consumer ??= this.broker.consume({
      ...{ clock, log, signal: this.#signal, group, member: `run-${runId}`, start },
      stopsAtEnd: !this.isEndless,
      positions: () => Promise.resolve(stored),
      assigned: () => Promise.resolve(),
      // Their new owner reads from the group's position, and so gets all that this run has read of them.
      revoked: (partitions) => {
        const problem = `${partitions.join(", ")} went to another reader of the group "${group}" during the run`;
        this.#closed.abort(new SoharaError(`${problem}. Nothing was taken; give the run a group of its own`));
        return Promise.resolve();
      },
    });
  }
}

/**
 * A checkpoint may fall within a piece, and a resumed run may get other pieces. So until the piece's
 * position is reached, the state has the ids of the rows that have entered, and those are left out the next time.
 */
function remembering(piece: Piece, state: StepState): Piece {
  const idsOf = (batch: Piece["batch"], rejects: readonly Reject[] = []) =>
    [...Array.from(batch.rows, (row) => batch.lineage(row)), ...rejects.map(({ provenance }) => provenance)].map(
      recordId,
    );
  const isNew = (provenance: Provenance) => !state.get(recordId(provenance));
  const batch = state.values.size > 0 ? piece.batch.where((row) => isNew(piece.batch.lineage(row))) : piece.batch;
  const rejects = piece.rejects?.filter(({ provenance }) => isNew(provenance));
  let left = batch.size + (rejects?.length ?? 0);
  const onEntry: Piece["onEntry"] = (entered, rejected) => {
    left -= entered.size + (rejected?.length ?? 0);
    if (left > 0) idsOf(entered, rejected).forEach((id) => state.set(id, true));
    else if (state.values.size > 0) idsOf(piece.batch, piece.rejects).forEach((id) => state.delete(id));
  };
  return { ...piece, batch, rejects, onEntry };
}
