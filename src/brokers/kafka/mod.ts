// @platformatic/kafka gives the connections, the logins, the codecs and most of the protocol's messages.

import type { BrokerAdapter } from "../../contracts/broker.ts";
import { KafkaConsumer } from "./consumer.ts";
import { KafkaMonitor } from "./monitor.ts";
import type { Reading, Writing } from "./options.ts";
import { KafkaProducer } from "./producer.ts";

export default {
  consume: (options, host) => KafkaConsumer.open(options, host),
  monitor: (options, context) => new KafkaMonitor(options, context),
  produce: (options, context) => new KafkaProducer(options, context),
} satisfies BrokerAdapter<Reading, Writing>;
