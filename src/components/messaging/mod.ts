import type { LazyStepType, LazyTriggerType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [
  ["source", "queue", () => import("./queue_source.ts")],
  ["source", "manual", () => import("./manual_source.ts")],
  ["source", "state", () => import("./state_source.ts")],
  ["transform", "lookup", () => import("./lookup.ts")],
  ["sink", "queue", () => import("./queue_sink.ts")],
  ["sink", "publish", () => import("./publish.ts")],
  ["sink", "state", () => import("./state_sink.ts")],
];

export const triggers: LazyTriggerType[] = [
  ["manual", () => import("./manual_trigger.ts")],
  ["queue", () => import("./queue_trigger.ts")],
  ["durable:subscriber", () => import("./queue_trigger.ts")],
  ["subscribe", () => import("./subscribe.ts")],
  ["state", () => import("./state_trigger.ts")],
];
