import type { Json, JsonSchema } from "./common.ts";
import type { WorkerConnection } from "./functions.ts";

export interface Trigger {
  flow: string;
  id: string;
  type: string;
  worker: string;
  description?: string;
  /**
   * `pending`: its worker is off. `failed`: it could not be bound and is tried again, or it was added and does not fit
   * the flow. Those that are `removed` are listed only with `?removed=true`.
   */
  state: "active" | "pending" | "disabled" | "failed" | "removed";
  /** Where it listens or when it fires next; otherwise the cause and the fix. */
  detail?: string;
  /** The next few times of an active schedule. */
  next?: string[];
  /** It was added over the API, and is not in the flow's file. */
  added: boolean;
}

export interface Fired {
  id: string;
  /** Its `Idempotency-Key` was known, so nothing was stored. */
  repeat?: true;
  /** With `wait`. */
  ending?:
    | { is: "replied"; replies: Json[] }
    | { is: "done" | "timeout" }
    | {
      is: "failed";
      kind: "invalid" | "error";
      step: string;
      message: string;
      reasons?: { step: string; record?: number; message: string }[];
      unlisted?: number;
    };
}

export interface TriggerType {
  type: string;
  worker: string;
  summary: string;
  /** Markdown. */
  details?: string;
  /** YAML. */
  example: string;
  /**
   * An object with the type's own options. Each property has a `description`, maybe a `default`, and a `type`, an
   * `enum` or an `anyOf`. Text may have the `format` `duration`, `size`, `expression` or `template`. Every trigger also
   * takes `id`, `to` (a list of steps), `when`, `enabled` and `description`.
   */
  options: JsonSchema;
  payload: JsonSchema;
  reply?: JsonSchema;
}

export interface Worker {
  name: string;
  summary: string;
  /** `idle`: it is on, and starts when a trigger needs it. */
  state: "running" | "idle" | "off";
  types: string[];
  /** It can't be turned off. */
  essential: boolean;
  /** These two are only there for a worker outside the server, which is listed while it has a connection. */
  connections?: WorkerConnection[];
  functions?: string[];
}
