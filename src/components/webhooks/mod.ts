import type { LazyStepType, LazyTriggerType } from "../../core/registry.ts";

export const steps: LazyStepType[] = [
  ["sink", "respond", () => import("./respond.ts")],
];

export const triggers: LazyTriggerType[] = [
  ["http", () => import("./http.ts")],
];
