import adapter from "../../src/brokers/nats/mod.ts";
import { natsWithClient } from "../../tests/brokers/nats/support.ts";
import { denoCommand, fill, type Rig } from "./rig.ts";

/** Streams in files, a durable consumer with explicit acknowledgements, and an id on each message. */
export async function natsRig(): Promise<Rig> {
  const nats = await natsWithClient(), { servers, manager } = nats;
  let filled: Promise<void> | undefined;
  return {
    size: 150_000,
    async trial(orders) {
      await (filled ??= nats.addStream("in").then(() => fill(adapter, { servers }, "in.orders", orders())));
      await nats.addStream("out");
      const group = crypto.randomUUID(), command = denoCommand("nats_bare.ts", servers[0], group);
      return {
        trigger: { type: "nats", servers, stream: "in", group },
        sink: { type: "nats", servers, subject: "out.orders" },
        peers: [{ name: "The bare client, `@nats-io/jetstream`", command, isBare: true }],
        written: async () => (await manager.streams.info("out")).state.messages,
        close: async () => void await manager.streams.delete("out"),
      };
    },
    [Symbol.asyncDispose]: () => nats[Symbol.asyncDispose](),
  };
}
