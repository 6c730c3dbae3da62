import { Topic } from "../contracts/topic.ts";
import type { StepStore } from "../contracts/transaction.ts";

/** The group of a reader that names none. */
export function ownGroup(flow: string, reader: string): string {
  return `${flow}:${reader}`;
}

/** Adds events (see `EventWriter`) to a topic, with the commit that covers the current records. */
export function enqueue(store: StepStore, topic: string, entries: readonly Uint8Array[]): void {
  if (entries.length > 0) {
    store.withCommit({ write: (transaction) => transaction.append(Topic.named(topic).log, entries) });
  }
}

export function channelOf(topic: string): string {
  return `topic ${topic}`;
}

/** Sends events to the `subscribe` triggers that listen once that commit is durable. They get each at most once. */
export async function broadcast(store: StepStore, topic: string, entries: readonly Uint8Array[]): Promise<void> {
  if (entries.length === 0) return;
  const opened = await store.open();
  store.withCommit({ committed: () => void opened.publish(channelOf(topic), entries).catch(() => {}) });
}
