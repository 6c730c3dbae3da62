export const PROTOCOL_VERSION = 1;
/** Where workers connect on the admin listener. */
export const WORKER_PATH = "/worker";
export const MAX_MESSAGE_BYTES = 16 * 2 ** 20;
/** Either side takes the other for gone after this many heartbeats of silence. */
export const MISSED_HEARTBEATS = 3;
/** For the names of workers, functions and trigger types. */
export const NAME_PATTERN: RegExp = /^[A-Za-z_][\w.:-]{0,127}$/;

export const CLOSE_CODES = {
  stopping: 1001,
  tooLarge: 1009,
  serverFault: 1011,
  malformed: 4000,
  wrongVersion: 4001,
  silent: 4002,
} as const;

export type Json = null | boolean | number | string | Json[] | { [field: string]: Json };
export type Schema = boolean | { [keyword: string]: unknown };

export interface Hello {
  type: "hello";
  version: number;
  /** Processes of one service may share a name. */
  name: string;
  /** It answers pings while its calls run, so a call is no excuse for silence. */
  responsive?: boolean;
}

export interface Welcome {
  type: "welcome";
  version: number;
  /** Names this connection in lists and logs. */
  connection: string;
  /** The milliseconds between two pings. */
  heartbeat: number;
}

export interface Ping {
  type: "ping";
}

export interface Pong {
  type: "pong";
}

/** A message that gets one `Success` or `Failure` with its id. Each side numbers its own. */
export interface Request {
  id: number;
}

/** The request's type says which other fields it has. */
export interface Success {
  type: "ok";
  id: number;
  [field: string]: unknown;
}

export interface Failure {
  type: "error";
  id: number;
  message: string;
  /** The same request may succeed later. */
  retry?: boolean;
}
