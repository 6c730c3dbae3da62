import { inTimeOrder, type MergedBatch } from "../../../brokers/time_order.ts";
import { partitionId } from "../../../checkpoint/partitions/subscriptions.ts";
import type { MessageBatch, MessageDecoder } from "../../../contracts/broker.ts";
import type { Piece } from "../../../contracts/source.ts";
import type { Transaction } from "../../../contracts/transaction.ts";
import type { Provenance } from "../../../data/lineage.ts";
import { rest, systemClock } from "../../../util/clock.ts";
import { localId } from "../../keys.ts";
import type { Arrivals } from "../arrivals.ts";
import { RoundPace } from "../batch_size.ts";
import type { ReaderHost } from "../feed_reader.ts";
import type { BrokerConnection } from "./connection.ts";
import { sumOf } from "./feed.ts";
import { ReadProgress } from "./progress.ts";

/** To trace some events of a round slows all of it, so only small rounds are traced. Under load there is one a second. */
const TRACED_SIZE = 200, TRACE_INTERVAL = 1000;
/** The flow waits for each checkpoint, and a quick one takes only a tenth of a second for so many. */
const MOST_MESSAGES = 30_000;
/** A round enters the flow in batches of this size, so that one is decoded while a sink waits for the last. */
const BATCH_SIZE = 4096;
/** A flow that has failed counts as running again after a round, or when it has had no message for this long. */
const IDLE_AFTER = 3000;

/** Reads a consumer's share of one broker, round by round. The messages stay in the broker until a round has committed. */
export class BrokerReader {
  readonly progress: ReadProgress;
  readonly #pace: RoundPace;
  #tracedAt = -Infinity;

  constructor(readonly connection: BrokerConnection, readonly decoder: MessageDecoder, readonly host: ReaderHost) {
    this.#pace = new RoundPace(host.options.plan, MOST_MESSAGES);
    this.progress = new ReadProgress(connection, host.processor.assignment.isWhole);
  }

  async run(): Promise<void> {
    const { connection, host } = this, { signal } = host;
    while (!signal.aborted) {
      const cancel = systemClock.at(Date.now() + IDLE_AFTER, host.onProgress);
      await connection.wait(signal);
      cancel();
      const room = await host.untilRoom(connection.feed.step.id, true);
      let pause = 0;
      await host.inTurn(() => host.exclusively(async () => void (pause = await this.#round(room))));
      if (pause > 0) await rest(systemClock, pause, signal);
    }
  }

  /** Gives the time to wait before the next. */
  async #round(room: number): Promise<number> {
    const { connection, host, progress } = this, started = performance.now();
    const size = Math.min(this.#pace.size, room, started < this.#tracedAt + TRACE_INTERVAL ? Infinity : TRACED_SIZE);
    const batches = connection.take(size);
    if (batches.length === 0) return 0;
    const count = sumOf(batches.map(({ size }) => size));
    if (count <= TRACED_SIZE) this.#tracedAt = started;
    progress.taken(batches);
    await this.#process(batches, count <= TRACED_SIZE);
    connection.committed(batches);
    progress.committed(batches);
    host.onProgress();
    return this.#pace.pauseAfter(
      { count, bytes: sumOf(batches.map(estimatedBytes)) },
      size,
      performance.now() - started,
    );
  }

  async #process(batches: MessageBatch[], isTraced: boolean): Promise<void> {
    const { decoder, connection: { feed }, host: { options: { observer }, processor } } = this, trigger = feed.step.id;
    const endsOf = (batch: MessageBatch) =>
      batch.size > 0 ? [decoder.eventOf(batch, 0), decoder.eventOf(batch, batch.size - 1)] : [];
    const ends = batches.map(endsOf);
    for (const [first] of ends) if (first) processor.checkpoints.outcomes.takeFrom(localId(trigger, first.position));
    const events = isTraced
      ? batches.flatMap((batch) => Array.from({ length: batch.size }, (_, at) => decoder.eventOf(batch, at)))
      : [];
    const sampled = events.map(({ position, timestamp: time, hops = 0, trace }) => ({
      position,
      time,
      hops,
      trace,
      trigger,
    }));
    observer.beginMessages(sampled, ends.flat());
    const traces = new Map(sampled.map(({ position, trace }) => [position, trace]));
    const write = async (transaction: Transaction) => {
      for (const [at, batch] of batches.entries()) {
        await feed.positions.write(transaction, batch, ends[at][1]?.position.toString());
      }
    };
    const arrivals = inTimeOrder(batches).flatMap((batch) => this.#arrivalsOf(batch, traces));
    await processor.processRound(arrivals, ends.flat(), write);
  }

  /** `traces` has the trace contexts that take the place of the messages' own. */
  #arrivalsOf(batch: MergedBatch, traces: Map<Provenance["position"], string | undefined>): Arrivals[] {
    const { decoder, connection: { feed } } = this;
    const ids = batch.parts.map(({ partition }) => partitionId(feed.id, partition));
    const partitionOf = feed.subscription.sharing === "partitions"
      ? (at: number) => ids[batch.partNumberOf(at)]
      : undefined;
    const traced = (provenance: Provenance) =>
      Object.assign(provenance, { trace: traces.get(provenance.position) ?? provenance.trace });
    const from = (first: number): Arrivals => ({
      trigger: feed.step.id,
      size: Math.min(batch.size - first, BATCH_SIZE),
      eventAt(index) {
        const { position, timestamp: time, hops, trace } = decoder.eventOf(batch, first + index);
        return { position, time, hops, trace: traces.get(position) ?? trace };
      },
      async read(start, end): Promise<Piece> {
        const { batch: records, rejects } = await decoder.decode(batch, first + start, first + end, partitionOf);
        if (traces.size === 0) return { batch: records, rejects };
        for (const { provenance } of rejects ?? []) traced(provenance);
        return { batch: records.withLineage((row) => traced(records.lineage(row))), rejects };
      },
    });
    return Array.from({ length: Math.ceil(batch.size / BATCH_SIZE) || 1 }, (_, at) => from(at * BATCH_SIZE));
  }
}

function estimatedBytes(batch: MessageBatch): number {
  return batch.size && batch.size * (batch.bodyOf(0)?.length ?? 0);
}
