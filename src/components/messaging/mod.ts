import type { LazyStepType, LazyTriggerType } from "../../core/registry.ts";

export const steps: LazyStepType[] = [];

export const triggers: LazyTriggerType[] = [
  ["manual", () => import("./manual_trigger.ts")],
];
