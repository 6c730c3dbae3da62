import type { Json } from "./common.ts";

export interface StateEntry {
  scope: string;
  key: string;
  value: Json;
  expires_at?: string;
}

export interface Queue {
  topic: string;
  /** The messages that are kept: those that the slowest group has yet to take. */
  depth: number;
  groups: { name: string; backlog: number }[];
}

export interface Message {
  offset: number;
  time: string;
  records: Json[];
}

export interface Var {
  flow: string;
  key: string;
  value: Json;
  /** It was set over the API. */
  changed: boolean;
}
