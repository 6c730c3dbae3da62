import { decodeText } from "../../core/bytes.ts";
import { messageOf } from "../../core/errors.ts";
import { StoredEvent } from "../../core/event.ts";
import { channelOf } from "../../core/topic.ts";
import { defineTrigger } from "../../core/trigger.ts";
import { nameOption } from "./names.ts";

export default defineTrigger({
  type: "subscribe",
  worker: { name: "pubsub", summary: "Hands broadcasts to those who listen." },
  summary: "Fires on each broadcast to a topic while it listens.",
  example: "{ type: subscribe, topic: prices }",
  options: { topic: nameOption("The topic of a `publish` sink.") },
  payload: { description: "The record that was published." },
  async bind({ topic }, { store, signal, submit, log }) {
    let isRefusing = false;
    const take = async (entry: Uint8Array) => {
      try {
        const { records, metadata, hops, trace } = new StoredEvent(entry, 0);
        await submit({ records, hops, traceparent: trace, metadata: decodeText(metadata, 0, metadata.length) });
        isRefusing = false;
      } catch (error) {
        if (!isRefusing) log("warn", `broadcasts are being missed: ${messageOf(error)}`);
        isRefusing = true;
      }
    };
    await store.subscribe(channelOf(topic), (entries) => entries.forEach(take), signal);
    return { describe: () => `topic ${topic}` };
  },
});
