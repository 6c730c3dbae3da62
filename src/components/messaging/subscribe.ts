import { decodeText } from "../../bytes/bytes.ts";
import { repeat, systemClock } from "../../util/clock.ts";
import { messageOf } from "../../util/errors.ts";
import { StoredEvent } from "../../messaging/event.ts";
import type { Lease } from "../../contracts/store.ts";
import { channelOf } from "../../messaging/topic.ts";
import { traceHeadersOf } from "../../messaging/trace_context.ts";
import { defineTrigger } from "../../contracts/trigger.ts";
import { nameOption } from "./names.ts";

const LOOK_INTERVAL = 200;

export default defineTrigger({
  type: "subscribe",
  main: "topic",
  worker: { name: "pubsub", summary: "Hands broadcasts to those who listen." },
  summary: "Fires on each broadcast to a topic while it listens.",
  example: "{ type: subscribe, topic: prices }",
  options: { topic: nameOption("The topic of a `publish` sink.") },
  payload: { description: "The record that was published." },
  async bind({ topic }, { store, key, signal, submit, log }) {
    let isRefusing = false;
    const take = async (entry: Uint8Array) => {
      try {
        const { records, metadata, hops, trace } = new StoredEvent(entry, 0);
        await submit({ records, hops, ...traceHeadersOf(trace), metadata: decodeText(metadata, 0, metadata.length) });
        isRefusing = false;
      } catch (error) {
        if (!isRefusing) log("warn", `broadcasts are being missed: ${messageOf(error)}`);
        isRefusing = true;
      }
    };
    // Every node binds this trigger, but a broadcast must make only one event. So only the node that holds a lease
    // listens.
    let lease: Lease | undefined;
    const hold = async () => {
      if (lease?.lost.aborted !== false) lease = await store.acquire(key);
    };
    const hear = (entries: Uint8Array[]) => lease?.lost.aborted === false && entries.forEach(take);
    await store.subscribe(channelOf(topic), hear, signal);
    await hold();
    const holding = repeat({ clock: systemClock, signal }, LOOK_INTERVAL, hold).then(() => lease?.release());
    return { describe: () => `topic ${topic}`, unbind: () => holding };
  },
});
