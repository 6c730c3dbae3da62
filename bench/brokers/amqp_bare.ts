// Copies a queue unread, as persistent messages with ids, and acknowledges what has been confirmed.

import { connect } from "amqplib";

const [reader, writer] = await Promise.all([0, 1].map(() => connect(Deno.args[0], { noDelay: true })));
const input = await reader.createChannel(), output = await writer.createConfirmChannel();
let waiting = [], isCopying = false;

async function copy(): Promise<void> {
  for (isCopying = true; waiting.length > 0;) {
    const batch = waiting;
    waiting = [];
    for (const { content, properties: { messageId } } of batch) {
      output.sendToQueue("out", content, { persistent: true, mandatory: true, messageId });
    }
    await output.waitForConfirms();
    input.ack(batch.at(-1), true);
  }
  isCopying = false;
}

await input.prefetch(4096);
await input.consume("in", (message) => {
  waiting.push(message);
  if (!isCopying) copy();
});
