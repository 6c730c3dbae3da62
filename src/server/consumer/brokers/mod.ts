import type { InputProgress } from "../../../contracts/capabilities.ts";
import { ancestorsOf, type Node } from "../../../engine/node.ts";
import type { ReaderHost } from "../feed_reader.ts";
import type { BrokerConnection } from "./connection.ts";
import { NO_PROGRESS } from "./progress.ts";
import { BrokerReader } from "./reader.ts";

/** Makes a reader for each connection, and tells the steps that ask how far those have come. */
export async function openBrokerReaders(
  connections: readonly BrokerConnection[],
  host: ReaderHost,
): Promise<BrokerReader[]> {
  const { processor, options: { brokers } } = host, readers = new Map<string, BrokerReader>();
  for (const { step: { id }, subscription } of brokers) {
    const input = processor.inputOf(id)!, decoder = input.decoder = await subscription.decoder(input.node.context);
    const connection = connections.find(({ feed }) => feed.step.id === id);
    if (connection) readers.set(id, new BrokerReader(connection, decoder, host));
  }
  for (const node of processor.pipeline.nodes.filter(({ can }) => can.input)) {
    const triggers = [...ancestorsOf(node)].filter(({ step }) => step.trigger);
    const own = triggers.flatMap(({ id }) => readers.get(id) ?? []);
    const isBroker = ({ id }: Node) => brokers.some(({ step }) => step.id === id);
    if (own.length > 0) node.can.input!.inputProgress = () => slowestOf(own.map(({ progress }) => progress.get()));
    // The triggers are off, and what waits for them in the broker must not find its windows closed.
    else if (triggers.length > 0 && triggers.every(isBroker)) node.can.input!.inputProgress = () => NO_PROGRESS;
  }
  return [...readers.values()];
}

function slowestOf(all: InputProgress[]): InputProgress {
  return {
    storedUntil: Math.min(...all.map(({ storedUntil }) => storedUntil)),
    caughtUpAt: Math.min(...all.map(({ caughtUpAt }) => caughtUpAt)),
    isInterleaved: all.length > 1 || all[0].isInterleaved,
  };
}
