import { EventWriter } from "./event.ts";
import type { Draft } from "./outgoing.ts";
import type { Store } from "./store.ts";
import { Topic } from "./topic.ts";
import { type Fields, fromPlain, type Value } from "./value.ts";

/** The vars that were changed on a running server. A record is `{key, old, new}`, with `{flow, event}` as metadata. */
export const VAR_CHANGES: Topic = new Topic(["var-changes"], "configuration");

export interface VarChange {
  flow: string;
  /** `deleted`: the value that an operator had set is gone. */
  event: "updated" | "deleted";
  key: string;
  old: Value;
  new: Value;
}

/** Fires the `configuration` triggers, if there are any. */
export async function draftVarChanges(draft: Draft, store: Store, changes: readonly VarChange[], time: number) {
  if (changes.length === 0 || (await VAR_CHANGES.groups(store)).length === 0) return;
  const writer = new EventWriter();
  for (const { flow, event, ...record } of changes) {
    writer.add({ time, metadata: fromPlain({ flow, event }) as Fields }, [fromPlain(record)]);
  }
  draft.append(VAR_CHANGES.log, writer.entries());
}
