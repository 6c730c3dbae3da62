import { unlessAborted } from "../../util/abort.ts";
import { SoharaError } from "../../util/errors.ts";
import type {
  BrokerAdapter,
  BrokerConsumer,
  BrokerContext,
  BrokerMonitor,
  ConsumerHost,
} from "../../contracts/broker.ts";
import { NatsLink, reasonOf, whereIs } from "./connection.ts";
import { covers, type NatsReading, type NatsTarget } from "./options.ts";
import { NatsProducer } from "./producer.ts";
import { findConsumer } from "./server_consumer.ts";
import { StreamConsumer } from "./stream_consumer.ts";
import { SubjectConsumer } from "./subject_consumer.ts";

async function consume(options: NatsReading, host: ConsumerHost): Promise<BrokerConsumer> {
  const { subject, jetstream } = options, stream = options.stream ?? await findStream(options, host);
  if (stream) return StreamConsumer.open({ ...options, stream }, host);
  const none = `no stream of ${whereIs(options)} captures ${subject}`;
  if (jetstream || host.stopsAtEnd) {
    throw new SoharaError(
      `${none}, so it keeps no messages to read. Check the subject, or make a stream with \`nats stream add\``,
    );
  }
  if (jetstream === undefined) {
    host.log("warn", `${none}, so a crash or an outage loses messages. Set \`jetstream: false\` if that is meant`);
  }
  return SubjectConsumer.open(options, host);
}

/** The name of the stream that captures the subject. */
async function findStream(options: NatsReading, { signal, log }: BrokerContext): Promise<string | undefined> {
  const { subject } = options, link = await NatsLink.open(options, signal);
  try {
    const found = await unlessAborted(link.streamsFor(options, subject), [signal]);
    if (found.length > 1) {
      throw new Error(
        `the streams ${found.map(({ name }) => name).join(", ")} each have a part. Set \`stream\` to one of them`,
      );
    }
    for (const { name, subjects = [] } of found) {
      if (subjects.some((each) => covers(each, subject!))) continue;
      log("warn", `of ${subject}, only ${subjects.join(", ")} is read, as the stream ${name} has no more`);
    }
    return found[0]?.name;
  } catch (cause) {
    throw new SoharaError(`can't read ${subject} of ${whereIs(options)}: ${reasonOf(cause)}`, { cause });
  } finally {
    await link.close();
  }
}

/** The lag is the number of messages that the group has not acknowledged. */
function monitor(options: NatsReading, context: BrokerContext & Pick<ConsumerHost, "group" | "start">): BrokerMonitor {
  let opening: Promise<NatsLink> | undefined;
  const close = async () => {
    const last = opening;
    opening = undefined;
    await last?.then((link) => link.close(), () => {});
  };
  const lagOf = async (link: NatsLink, stream: string): Promise<number> => {
    const { group, start } = context, consumer = group ? await findConsumer(link, stream, group) : undefined;
    if (consumer) return consumer.num_pending + consumer.num_ack_pending;
    if (start === "latest") return 0;
    const { state } = await link.manager.streams.info(stream, { subjects_filter: options.subject });
    return options.subject
      ? Object.values(state.subjects ?? {}).reduce((sum, count) => sum + count, 0)
      : state.messages;
  };
  return {
    async lag() {
      try {
        const link = await (opening ??= NatsLink.open(options, context.signal));
        const [stream] = await link.streamsFor(options, options.subject);
        return new Map(stream ? [[stream.name, await lagOf(link, stream.name)]] : []);
      } catch (error) {
        await close();
        throw error;
      }
    },
    close,
  };
}

export default {
  consume,
  monitor,
  produce: (options, context) => new NatsProducer(options, context),
} satisfies BrokerAdapter<NatsReading, NatsTarget>;
