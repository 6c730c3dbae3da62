import adapter from "../../../src/brokers/nats/mod.ts";
import { natsTest } from "../../support/nats.ts";
import { brokerContract } from "../contract.ts";
import { natsWithClient } from "./support.ts";

async function place(reading, config) {
  const nats = await natsWithClient(), { servers, server } = nats;
  if (config) await nats.addStream("orders", config);
  return {
    ...{ reading: { servers, subject: "orders.*", ...reading }, writing: { servers }, topic: "orders.new" },
    tooLarge: 2 << 20,
    removeFirst: (count) => nats.manager.streams.purge("orders", { seq: count + 1 }),
    stop: () => server.kill(),
    start: () => server.start(),
    close: () => nats[Symbol.asyncDispose](),
  };
}

const shared = { test: natsTest, adapter, sharing: "messages" };

brokerContract({
  ...shared,
  name: "JetStream",
  keeps: "log",
  can: ["removeFirst", "outage"],
  place: () => place({}, {}),
});
brokerContract({ ...shared, name: "plain NATS", keeps: "nothing", place: () => place({}) });
