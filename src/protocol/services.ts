import type { Json, Request, Schema } from "./session.ts";

/** What led to a request, as the call that the worker is answering has it. */
export interface Caused {
  /** It ends a chain of events that would otherwise never end. */
  hops?: number;
  traceparent?: string;
  tracestate?: string;
}

export interface RegisterTriggerType extends Request {
  type: "register_trigger_type";
  /** It has a dot, as in `acme.ticks`. */
  name: string;
  description?: string;
  options?: Schema;
  payload?: Schema;
}

export interface Bind extends Request {
  type: "bind";
  /** It is never used again on this connection. */
  binding: string;
  trigger_type: string;
  flow: string;
  trigger: string;
  options: { [option: string]: Json };
  /** That of the last stored event which had one. */
  position?: Json;
}

export interface Unbind {
  type: "unbind";
  binding: string;
}

/** It is answered once the event is durable, with `event`, its id, and `repeat`. */
export interface Submit extends Request, Caused {
  type: "submit";
  binding: string;
  records: Json[];
  metadata?: { [field: string]: Json };
  /** For a day, a further event of this trigger with the same key is not stored. */
  key?: string;
  /** It is stored with the event. If that must be tried again, the binding ends, and the next starts at the stored one. */
  position?: Json;
}

/** The worker can't go on with a binding. The trigger shows as failed, and is bound anew. */
export interface FailBinding extends Request {
  type: "fail_binding";
  binding: string;
  message: string;
}

/** It is answered with the `flow` that it made, and the trigger's `state` and `detail`. */
export interface RegisterTrigger extends Request {
  type: "register_trigger";
  function: string;
  /** As a flow would spell it. Its `id`, by default its type, tells it from the function's other triggers. */
  trigger: { type: string; [option: string]: Json };
  /** An expression for what the function gets in place of the record. */
  input?: string;
}

/** Removes it for good, for every copy of the worker. */
export interface RemoveTrigger extends Request {
  type: "remove_trigger";
  function: string;
  /** Its id. */
  trigger: string;
}

/** It is answered with `value`, which is left out if there is no entry. */
export interface GetState extends Request {
  type: "get_state";
  scope: string;
  key: string;
}

/** It is answered with `entries`, each a `key` and a `value`, and with a `next` to go on `after` unless that was all. */
export interface ListState extends Request {
  type: "list_state";
  scope: string;
  after?: string;
  limit?: number;
}

/** It is answered with `written`, and with the `value` that the entry now has, if any. */
interface WriteState extends Request, Caused {
  scope: string;
  key: string;
  /** Nothing is written unless the entry has this `value` or, without one, is absent. */
  expect?: { value?: Json };
}

export interface SetState extends WriteState {
  type: "set_state";
  op?: "set" | "merge" | "increment";
  value: Json;
  /** In milliseconds. */
  ttl?: number;
}

export interface DeleteState extends WriteState {
  type: "delete_state";
}

/** It is answered with `repeat` once the messages are durable. */
export interface Send extends Request, Caused {
  type: "send";
  topic: string;
  /** Each is one message. */
  records: Json[];
  /** For a day, a further `send` to this topic with the same key adds nothing. */
  key?: string;
}

export type WorkerServiceMessage =
  | RegisterTriggerType
  | Submit
  | FailBinding
  | RegisterTrigger
  | RemoveTrigger
  | GetState
  | ListState
  | SetState
  | DeleteState
  | Send;

export type ServerServiceMessage = Bind | Unbind;
