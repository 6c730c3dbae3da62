import type { Json, Request, Schema } from "./session.ts";

export interface RegisterTriggerType extends Request {
  type: "register_trigger_type";
  name: string;
  description?: string;
  options?: Schema;
  payload?: Schema;
}

export interface Bind extends Request {
  type: "bind";
  /** Names the binding on this connection. */
  binding: string;
  trigger_type: string;
  flow: string;
  trigger: string;
  options: { [option: string]: Json };
}

export interface Unbind {
  type: "unbind";
  binding: string;
}

/** It is answered once the event is durable, with `event`, its id, and `repeat`. */
export interface Submit extends Request {
  type: "submit";
  binding: string;
  records: Json[];
  metadata?: { [field: string]: Json };
  /** For a day, a further event of this trigger with the same key is not stored. */
  key?: string;
  traceparent?: string;
  tracestate?: string;
}

export interface RegisterTrigger extends Request {
  type: "register_trigger";
  function: string;
  /** As a flow would spell it. */
  trigger: { type: string; [option: string]: Json };
}

/** It is answered with `value`, which is left out if there is no entry. */
export interface GetState extends Request {
  type: "get_state";
  scope: string;
  key: string;
}

export interface SetState extends Request {
  type: "set_state";
  scope: string;
  key: string;
  value: Json;
  /** In milliseconds. */
  ttl?: number;
}

export interface DeleteState extends Request {
  type: "delete_state";
  scope: string;
  key: string;
}

export interface Send extends Request {
  type: "send";
  topic: string;
  /** Each is one message. */
  records: Json[];
}

export type WorkerServiceMessage =
  | RegisterTriggerType
  | Submit
  | RegisterTrigger
  | GetState
  | SetState
  | DeleteState
  | Send;

export type ServerServiceMessage = Bind | Unbind;
