import type { Consumer, ConsumerInfo, ConsumerMessages, JsMsg, StreamInfo } from "@nats-io/jetstream";
import type { Subscription } from "@nats-io/transport-node";
import type { ConsumerHost } from "../../contracts/broker.ts";
import type { Gap, Received } from "./batch.ts";
import type { NatsLink } from "./connection.ts";
import { covers, isShared, type NatsReading } from "./options.ts";
import { Progress } from "./progress.ts";
import { answer, checkConsumer, findConsumer, forgetRemoved, giveBackAll, provideConsumer } from "./server_consumer.ts";

export interface StreamMessage extends Received {
  /** The subject that acknowledges it. */
  reply: string;
  /** From this number up to its own, the stream has no other message for the consumer. */
  first: number;
  /** Another member has committed it. */
  isRepeat: boolean;
}

/** Nothing up to `sequence` is left to come for the first time. */
export type StreamGap = Gap & { sequence: number };
export type StreamEntry = StreamMessage | StreamGap;

/**
 * How long a request for messages stays open, in milliseconds: a third of `ack_wait`, within these bounds. The client gives up
 * on a server that is silent for so long, and a busy one can be silent for seconds.
 */
const SHORTEST_PULL = 1000, LONGEST_PULL = 10_000;

/** Pulls the messages of a stream over one connection, and finds out which are gone or were read by other members. */
export class StreamSession {
  /** How many messages were there to be read at the start. */
  backlog = 0;
  consumer!: ConsumerInfo;
  #puller!: Consumer;
  #progress!: Progress;
  #messages?: ConsumerMessages;
  #pulling?: Promise<number>;
  /** The highest sequence number that is accounted for. */
  #seen = 0;
  /** Other members had got this far at the start, and a server that has lost its state gives their messages as new. */
  #othersHigh = 0;
  #previous?: JsMsg["info"];

  private constructor(
    readonly link: NatsLink,
    readonly stream: StreamInfo,
    private readonly existing: ConsumerInfo | undefined,
    private readonly options: NatsReading,
    private readonly host: ConsumerHost,
    private readonly partition: string,
  ) {}

  /** Only looks, and throws if the stream or its consumer does not fit. */
  static async find(
    link: NatsLink,
    options: NatsReading,
    host: ConsumerHost,
    partition: string,
  ): Promise<StreamSession> {
    const stream = await link.manager.streams.info(options.stream!);
    if (!host.group && stream.config.retention === "workqueue") {
      throw new Error("it is a work queue, which can't be read without taking its messages. Set `group` to take them");
    }
    const existing = host.group ? await findConsumer(link, options.stream!, host.group) : undefined;
    if (existing) checkConsumer(existing, stream, options, host);
    return new StreamSession(link, stream, existing, options, host, partition);
  }

  /** Goes on from `own`, if that is of this stream. Otherwise it begins as `start` says. It gives the progress to go on with. */
  async begin(own: Progress | undefined, start: ConsumerHost["start"]): Promise<Progress> {
    const { link, stream, existing, options, host } = this, { first_seq, last_seq } = stream.state;
    const others = await this.#others(), known = own ? [own, ...others] : others;
    const fresh = start === "latest" && stream.config.retention !== "workqueue" ? last_seq : Math.max(first_seq - 1, 0);
    const highest = (name: "high" | "floor") => Math.max(...known.map((progress) => progress[name]));
    const after = known.length > 0 ? highest(host.group ? "floor" : "high") : fresh;
    this.consumer = await provideConsumer(link, stream, existing, { start: after + 1, options, host });
    this.#puller = link.manager.jetstream().consumers.getConsumerFromInfo(this.consumer);

    const { num_pending, num_ack_pending, num_waiting, ack_floor, delivered } = this.consumer;
    if (existing && known.length > 0) await forgetRemoved(link, stream, existing, highest("high"));
    const isAlone = !isShared(options) || (others.length === 0 && num_waiting === 0);
    const areBack = num_ack_pending > 0 && isAlone && await giveBackAll(link, stream, this.consumer);
    this.backlog = num_pending + (areBack ? num_ack_pending : 0);
    this.#othersHigh = Math.max(0, ...others.map(({ high }) => high));
    this.#seen = known.length > 0 ? highest("high") : existing ? delivered.stream_seq : fresh;
    // Such a stream also removes what the group has acknowledged, which a run may have done without a stored position.
    if (stream.config.retention !== "limits") this.#seen = Math.max(this.#seen, ack_floor.stream_seq);
    if (own) return this.#progress = own;
    const progress = this.#progress = new Progress(stream.created);
    [progress.high, progress.floor] = existing ? [ack_floor.stream_seq, ack_floor.stream_seq] : [after, after];
    return progress;
  }

  async #others(): Promise<Progress[]> {
    const positions = [...await this.host.positions()].filter(([name]) => name !== this.partition);
    return positions.map(([, position]) => Progress.from(position)).filter((each) => each.isOf(this.stream));
  }

  /** Asks for up to `count` messages, hands them over as they come, and gives their number. */
  pull(count: number, hand: (entries: StreamEntry[]) => void): Promise<number> {
    return this.#pulling = this.#pull(count, hand);
  }

  async #pull(count: number, hand: (entries: StreamEntry[]) => void): Promise<number> {
    const max_messages = Math.min(count, this.consumer.config.max_batch || Infinity);
    const expires = Math.max(
      SHORTEST_PULL,
      Math.min(LONGEST_PULL, Math.floor((this.options.ack_wait ?? Infinity) / 3)),
    );
    const messages = this.#messages = await this.#puller.fetch({ max_messages, expires }), arrived: JsMsg[] = [];
    let received = 0;
    for await (const message of messages) {
      received++;
      arrived.push(message);
      if (messages.getPending() <= 0) hand(await this.#examine(arrived.splice(0)));
    }
    if (arrived.length > 0) hand(await this.#examine(arrived));
    return received;
  }

  async #examine(messages: JsMsg[]): Promise<StreamEntry[]> {
    const hasGap = messages.at(-1)!.seq - this.#seen > messages.filter(({ seq }) => seq > this.#seen).length;
    // Another member may have made the consumer again on a new stream, whose first messages would pass for repeats.
    const goesBack = messages.some(({ seq }) => seq <= this.#seen), mayBeLoss = hasGap && this.#tellsLosses();
    const state = goesBack || mayBeLoss ? await this.#state() : undefined, oldest = mayBeLoss ? state!.first_seq : 0;
    const mayRepeat = ({ redelivered, seq }: JsMsg) => redelivered || seq <= this.#othersHigh;
    const others = oldest > this.#seen + 1 || messages.some(mayRepeat) ? await this.#others() : [];
    const entries: StreamEntry[] = [];
    for (const message of messages) {
      const { info } = message, sequence = info.streamSequence, previous = this.#previous;
      // Without acknowledgements, nothing would bring such a message again.
      if (!this.host.group && info.deliverySequence !== (previous?.deliverySequence ?? 0) + 1) {
        throw new Error("messages were lost on their way");
      }
      const gap = this.#gapBefore(Math.min(oldest, sequence), others);
      if (gap) entries.push(gap);
      const follows = previous?.deliverySequence === info.deliverySequence - 1 && !previous.redelivered &&
        !info.redelivered;
      entries.push({
        message,
        sequence,
        time: Math.floor(info.timestampNanos / 1e6),
        reply: (message as unknown as { reply: string }).reply,
        first: follows ? previous.streamSequence + 1 : sequence,
        isRepeat: others.some((other) => other.has(sequence)),
      });
      this.#previous = info;
      this.#seen = Math.max(this.#seen, sequence);
    }
    return entries;
  }

  /**
   * For when no message has come. If none is pending either, the stream's other subjects are passed over, so that their
   * expiry is not taken for a loss. It rejects if the stream or the consumer is gone.
   */
  async catchUp(): Promise<StreamGap[] | undefined> {
    const { first_seq, last_seq } = await this.#state();
    if ((await this.#puller.info()).num_pending > 0) return;
    if (last_seq <= this.#seen) return [];
    const gap = this.#tellsLosses() ? this.#gapBefore(first_seq, await this.#others()) : undefined;
    return [{ ...gap, sequence: this.#seen = last_seq }];
  }

  /** Gives messages back for other members, or removes a consumer that is ours alone. */
  async leave(held: () => string[]): Promise<void> {
    if (!this.host.group) return void await this.#puller.delete();
    // The client's `close` would drop the messages that are on their way, which others would then wait for.
    await (this.#messages as { sub?: Subscription } | undefined)?.sub?.drain().catch(() => {});
    await Promise.all([this.#messages?.close(), this.#pulling]);
    // This makes the server drop our open request, for which it would take the first of the messages out of its order.
    await this.#puller.info();
    await answer(this.link, held(), "-NAK");
  }

  async floor(): Promise<number> {
    return (await this.#puller.info()).ack_floor.stream_seq;
  }

  async #state(): Promise<StreamInfo["state"]> {
    const stream = await this.link.manager.streams.info(this.stream.config.name);
    if (stream.created !== this.stream.created && !this.#progress.isOf(stream)) throw new Error("it was made anew");
    return stream.state;
  }

  /** Where acknowledgements remove messages, those of other subjects go at any time. */
  #tellsLosses(): boolean {
    const { retention, subjects = [] } = this.stream.config, filter = this.consumer.config.filter_subject;
    return retention === "limits" || !filter || subjects.every((subject) => covers(filter, subject));
  }

  /** The stream holds nothing before `oldest`. */
  #gapBefore(oldest: number, others: Progress[]): StreamGap | undefined {
    if (oldest <= this.#seen + 1) return;
    const first = Math.max(this.#seen, ...others.map(({ high }) => high)) + 1, last = this.#seen = oldest - 1;
    if (first > last) return;
    const { name } = this.stream.config, filter = this.consumer.config.filter_subject;
    const missing = `the messages ${first} to ${last} were removed from the stream ${name} before they were read` +
      `${filter ? `, and any of them may have been for ${filter}` : ""}. Raise the stream's limits, or read it sooner`;
    return { sequence: last, missing };
  }
}
