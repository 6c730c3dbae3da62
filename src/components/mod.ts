import type { LazyStepType, LazyTriggerType } from "../contracts/registry.ts";
import { steps as basic } from "./basic/mod.ts";
import { steps as brokers, triggers as brokerTriggers } from "./brokers/mod.ts";
import { triggers as capture } from "./capture/mod.ts";
import { steps as control } from "./control/mod.ts";
import { steps as databases } from "./databases/mod.ts";
import { steps as describe } from "./describe/mod.ts";
import { steps as exec } from "./exec/mod.ts";
import { steps as files, triggers as fileTriggers } from "./files/mod.ts";
import { steps as functions } from "./functions/mod.ts";
import { steps as grouping } from "./grouping/mod.ts";
import { steps as messaging, triggers as messagingTriggers } from "./messaging/mod.ts";
import { triggers as observability } from "./observability/mod.ts";
import { steps as records } from "./records/mod.ts";
import { triggers as schedules } from "./schedules/mod.ts";
import { steps as scripts } from "./scripts/mod.ts";
import { steps as sequences } from "./sequences/mod.ts";
import { steps as streams, triggers as streamTriggers } from "./streams/mod.ts";
import { steps as subflow } from "./subflow/mod.ts";
import { steps as tables } from "./tables/mod.ts";
import { steps as waiting } from "./waiting/mod.ts";
import { steps as webhooks, triggers as webhookTriggers } from "./webhooks/mod.ts";
import { steps as web } from "./web/mod.ts";

export const builtInSteps: LazyStepType[] = [
  ...files,
  ...basic,
  ...records,
  ...grouping,
  ...tables,
  ...sequences,
  ...describe,
  ...control,
  ...waiting,
  ...subflow,
  ...databases,
  ...scripts,
  ...exec,
  ...web,
  ...functions,
  ...messaging,
  ...brokers,
  ...webhooks,
  ...streams,
];

export const builtInTriggers: LazyTriggerType[] = [
  ...webhookTriggers,
  ...streamTriggers,
  ...schedules,
  ...messagingTriggers,
  ...brokerTriggers,
  ...capture,
  ...fileTriggers,
  ...observability,
];
