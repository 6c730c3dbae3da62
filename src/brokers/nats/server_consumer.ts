// The consumer on the server's side: durable and named after the group, or without a group one that leaves no trace.

import { AckPolicy, type ConsumerConfig, type ConsumerInfo, DeliverPolicy, type StreamInfo } from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import type { ConsumerHost } from "../../contracts/broker.ts";
import { ErrorCode, hasErrorCode, type NatsLink, TIMEOUT } from "./connection.ts";
import type { NatsReading } from "./options.ts";

/** Marks the consumers whose settings are ours to change. */
const DESCRIPTION = "Made by Sohara";
/** In milliseconds. A run holds all of its messages, and would be busy telling the server so. */
const ACK_WAIT = 30_000, RUN_ACK_WAIT = 3600_000;
/** Giving back takes a message to the server for each sequence number. */
const MOST_GIVEN_BACK = 5_000_000;
/** Several times what a member holds at once. */
const MOST_HELD = 50_000;

export function durableName(group: string): string {
  return group.replace(/[\s.*>/\\]/g, "_");
}

export async function findConsumer(link: NatsLink, stream: string, group: string): Promise<ConsumerInfo | undefined> {
  try {
    return await link.manager.consumers.info(stream, durableName(group));
  } catch (error) {
    if (!hasErrorCode(error, ErrorCode.noConsumer)) throw error;
  }
}

/** Throws if the group's consumer, which someone else may have made, can't give what the flow asks for. */
export function checkConsumer(
  { name, config, num_pending }: ConsumerInfo,
  stream: StreamInfo,
  options: NatsReading,
  host: ConsumerHost,
): void {
  const { subject } = options;
  const refuse = (problem: string) => {
    throw new Error(`its consumer ${name} ${problem}. Set \`group\` to another name, or change that consumer`);
  };
  if (config.deliver_subject) refuse("is a push consumer");
  if (config.ack_policy !== AckPolicy.Explicit) refuse("does not have explicit acknowledgements");
  if (subject && config.filter_subject !== subject && !followsSubject(config, stream, options)) {
    refuse(`reads ${config.filter_subject || "other subjects"}`);
  }
  const most = config.max_ack_pending ?? -1;
  if (host.stopsAtEnd && most > 0 && most < num_pending) {
    refuse(`lets ${most} messages go unacknowledged, and a run needs that for all ${num_pending}`);
  }
}

/**
 * No other flow reads a trigger's own consumer, so it is made anew for another `subject`, which NATS 2.9 can't change in
 * place. A stream with interest retention would drop the unread messages meanwhile.
 */
function followsSubject({ description }: ConsumerConfig, { config }: StreamInfo, { group }: NatsReading): boolean {
  return description === DESCRIPTION && group === undefined && config.retention !== "interest";
}

/** `start` is the first sequence number to read, if there is no `existing` consumer. */
export async function provideConsumer(
  link: NatsLink,
  info: StreamInfo,
  existing: ConsumerInfo | undefined,
  { start, options, host }: { start: number; options: NatsReading; host: ConsumerHost },
): Promise<ConsumerInfo> {
  const stream = info.config, { subject = "" } = options;
  const { consumers } = link.manager, ack_wait = nanos(options.ack_wait ?? (host.stopsAtEnd ? RUN_ACK_WAIT : ACK_WAIT));
  if (
    existing && (existing.config.filter_subject ?? "") !== subject && followsSubject(existing.config, info, options)
  ) {
    start = Math.max(existing.ack_floor.stream_seq + 1, existing.config.opt_start_seq ?? 1);
    await consumers.delete(stream.name, existing.name);
    host.log("info", `${stream.name} is read on from message ${start}, now for ${subject || "all subjects"}`);
  } else if (existing) {
    const { description, ack_wait: present } = existing.config;
    if (description !== DESCRIPTION || present === ack_wait) return existing;
    return consumers.update(stream.name, existing.name, { ack_wait });
  }
  const config: Partial<ConsumerConfig> = host.group
    ? { durable_name: durableName(host.group), ack_policy: AckPolicy.Explicit, ack_wait, max_ack_pending: -1 }
    : { ack_policy: AckPolicy.None, inactive_threshold: nanos(RUN_ACK_WAIT), mem_storage: true, num_replicas: 1 };
  // A work queue has only what nobody has acknowledged, and must be read from its start.
  const isWhole = start <= 1 || stream.retention === "workqueue";
  return consumers.add(stream.name, {
    ...config,
    ...isWhole
      ? { deliver_policy: DeliverPolicy.All }
      : { deliver_policy: DeliverPolicy.StartSequence, opt_start_seq: start },
    description: DESCRIPTION,
    filter_subject: options.subject,
  });
}

/** Sends an acknowledgement of some kind to each of the subjects, and waits until the server has handled them. */
export async function answer(
  link: NatsLink,
  replies: readonly string[],
  kind: "+ACK" | "-NAK" | "+WPI",
): Promise<void> {
  if (replies.length === 0) return;
  const body = new TextEncoder().encode(kind);
  for (let index = 0; index < replies.length; index++) {
    // The server handles them in order, so one answer stands for all before it. Its queue of them must stay short.
    if (index % 8192 < 8191 && index < replies.length - 1) link.client.publish(replies[index], body);
    else await link.client.request(replies[index], body, { timeout: TIMEOUT });
  }
}

/**
 * Has the server deliver all unacknowledged messages again at once, in order and before any others, where it would wait
 * for `ack_wait`. It tells whether it did. The server ignores the numbers of messages that are not among them.
 */
export async function giveBackAll(link: NatsLink, stream: StreamInfo, consumer: ConsumerInfo): Promise<boolean> {
  const first = Math.max(consumer.ack_floor.stream_seq + 1, stream.state.first_seq),
    last = consumer.delivered.stream_seq;
  if (last - first >= MOST_GIVEN_BACK) return false;
  await answer(link, repliesFor(consumer, first, last), "-NAK");
  return true;
}

/**
 * NATS 2.9 keeps purged messages among those that it must deliver again, and stalls for a heartbeat on each. Those lie around
 * `high`, the last that was committed. Acknowledging what is gone does no harm.
 */
export function forgetRemoved(link: NatsLink, stream: StreamInfo, consumer: ConsumerInfo, high: number): Promise<void> {
  const last = Math.min(stream.state.first_seq - 1, high + MOST_HELD);
  return answer(link, last > high ? repliesFor(consumer, Math.max(high - MOST_HELD, 1), last) : [], "+ACK");
}

/** The subjects that acknowledge a range of the stream's messages. */
function repliesFor({ stream_name, name, delivered }: ConsumerInfo, first: number, last: number): string[] {
  const replyOf = (sequence: number) => `$JS.ACK.${stream_name}.${name}.1.${sequence}.${delivered.consumer_seq}.0.0`;
  return Array.from({ length: last - first + 1 }, (_, index) => replyOf(first + index));
}
