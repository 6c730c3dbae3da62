// The worker protocol as it is on the wire, which docs/worker-protocol.md describes. The server and the client share
// this folder, so it imports nothing from outside itself.

import type { Call, Cancel, RegisterFunction, UnregisterFunction } from "./functions.ts";
import type { ServerServiceMessage, WorkerServiceMessage } from "./services.ts";
import type { Failure, Hello, Ping, Pong, Success, Welcome } from "./session.ts";

export * from "./functions.ts";
export * from "./services.ts";
export * from "./session.ts";

export type WorkerMessage =
  | Hello
  | Pong
  | Success
  | Failure
  | RegisterFunction
  | UnregisterFunction
  | WorkerServiceMessage;

export type ServerMessage = Welcome | Ping | Success | Failure | Call | Cancel | ServerServiceMessage;
