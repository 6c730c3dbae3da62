import type { Plan } from "../contracts/plan.ts";
import type { Key } from "../contracts/store.ts";
import { FlowKeys } from "../stored/keys.ts";

// The keys under which the store keeps a server's data. Stores of earlier releases have this layout, so it may only grow.

/** The `Controls`. */
export const CONTROLS: Key = ["server", "controls"];
/** An empty log whose end offset grows with each change of the controls, so that other nodes can wait on it. */
export const CONTROL_CHANGES: Key = ["server", "controls"];
/** Then a flow: the `Registration` that it is made from. The log of this name grows with each change, as that above does. */
export const REGISTRATIONS: Key = ["server", "registrations"];
/** Then a flow that is in some group: the path of its file. */
export const MEMBER_FILES: Key = ["server", "member-files"];
/** Then a number: the lease of each running server. */
export const NODES: Key = ["node"];

/** The idempotency keys of what was sent to topics from outside, laid out as a flow's with the topic for the trigger. */
export const SENT_KEYS: IdempotencyLayout = {
  flow: "",
  idempotency: (topic, key) => ["server", "sent", topic, key],
  idempotencyAges: ["server", "sent"],
};

export type IdempotencyLayout = Pick<ServedKeys, "flow" | "idempotency" | "idempotencyAges">;

export class ServedKeys {
  readonly #root: Key;

  constructor(readonly flow: string) {
    this.#root = ["flow", flow];
  }

  /** The log of the events that the flow's triggers submitted. It starts at the first that is not yet processed. */
  get events(): Key {
    return [...this.#root, "events"];
  }

  /** Then a member id: how far the partitions of that log are ahead of its start. */
  get partitionOffsets(): Key {
    return [...this.#root, "ahead"];
  }

  /** Then the key of its `Fate`: how far a file has been read that goes through in parts. See `NamedRecords`. */
  get partialFiles(): Key {
    return [...this.#root, "partial-files"];
  }

  /** Which member has which partitions. */
  get assignment(): Key {
    return [...this.#root, "roster"];
  }

  /** Then a number from 1: the leases of the members other than the flow's owner. */
  get memberLeases(): Key {
    return ["follower", this.flow];
  }

  member(id: number): Key {
    return id === 0 ? new FlowKeys(this.flow).lease : [...this.memberLeases, id];
  }

  /** A trigger's own entries. */
  trigger(id: string): Key {
    return [...this.#root, "trigger", id];
  }

  /** Has the offset of the event that first came with the key. */
  idempotency(trigger: string, key: string): Key {
    return [...this.#root, "idempotency", trigger, key];
  }

  /** A log of those keys by age. */
  get idempotencyAges(): Key {
    return [...this.#root, "idempotency"];
  }

  /** Then the offset of an event: how it ended for its caller. See `StoredReplies`. */
  get endings(): Key {
    return [...this.#root, "endings"];
  }

  /** Then the offset of an event whose reply is to be kept, while records of it wait in the store. */
  get unanswered(): Key {
    return [...this.#root, "unanswered"];
  }

  /** The groups that the flow's triggers have joined. */
  get memberships(): Key {
    return [...this.#root, "memberships"];
  }
}

/** Names an event among those of its flow. The ids of its records begin with this. */
export function localId(trigger: string, position: number | string): string {
  return `${trigger}:${position}`;
}

export function eventId(flow: string, trigger: string, position: number | string): string {
  return `${flow}:${localId(trigger, position)}`;
}

/** Where an event is in its flow's own log, given either kind of id. It is -1 for any other event. */
export function offsetOf(event: string): number {
  return Number(/^[^:].*:(\d{1,15})$/s.exec(event)?.[1] ?? -1);
}

/** The trigger in a local id. The names of triggers and topics may contain colons, so this needs the flow's steps. */
export function triggerOf(event: string, { steps }: Pick<Plan, "steps">): string {
  const fromTopic = /@\d+$/.test(event) && steps.find(({ id, trigger }) => trigger && event.startsWith(`${id}:`));
  return fromTopic ? fromTopic.id : event.slice(0, event.lastIndexOf(":"));
}
