import { unlessAborted } from "../../util/abort.ts";
import type { BrokerAdapter, BrokerContext, BrokerMonitor } from "../../contracts/broker.ts";
import { AmqpConnection } from "./connection.ts";
import { AmqpConsumer } from "./consumer.ts";
import type { AmqpReading, AmqpWriting } from "./options.ts";
import { AmqpProducer } from "./producer.ts";

const LAG_TIMEOUT = 5000;

/** The lag is the number of messages that are ready. AMQP does not tell how many are with consumers. */
function monitor(options: AmqpReading, context: BrokerContext): BrokerMonitor {
  let opening: Promise<AmqpConnection> | undefined;
  const close = async () => {
    const last = opening;
    opening = undefined;
    await last?.then((connection) => connection.close(), () => {});
  };
  return {
    async lag() {
      try {
        const connection = await (opening ??= AmqpConnection.open(options, context.signal));
        const asking = connection.findQueue({ ...options, declare: undefined });
        return new Map([[options.queue, await unlessAborted(asking, [AbortSignal.timeout(LAG_TIMEOUT)])]]);
      } catch (error) {
        await close();
        throw error;
      }
    },
    close,
  };
}

export default {
  consume: AmqpConsumer.open,
  monitor,
  produce: (options, context) => new AmqpProducer(options, context),
} satisfies BrokerAdapter<AmqpReading, AmqpWriting>;
