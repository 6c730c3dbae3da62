import type { Clock } from "../util/clock.ts";
import type { LogEntry } from "../contracts/context.ts";
import type { Registry } from "../contracts/registry.ts";
import type { Store } from "../contracts/store.ts";
import type { FunctionRegistry } from "./functions/registry.ts";
import type { Telemetry } from "./observe/telemetry.ts";
import type { TopicBackpressure } from "./topic_backpressure.ts";
import type { TopicIntake } from "./topic_intake.ts";
import type { TriggerRegistry } from "./triggers/registry.ts";
import type { WorkerHub } from "./workers/hub.ts";
import type { TriggerTypes } from "./workers/trigger_types.ts";

/** What the flows of one server share. */
export interface Services {
  store: Store;
  folder?: string;
  /** Where people reach the admin listener. */
  baseUrl?: string;
  registry: Registry;
  clock: Clock;
  log(entry: LogEntry): void;
  telemetry: Telemetry;
  triggers: TriggerRegistry;
  hub: WorkerHub;
  functions: FunctionRegistry;
  backpressure: TopicBackpressure;
  topics: TopicIntake;
  types: TriggerTypes;
}
