import type { LazyStepType, LazyTriggerType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [["sink", "stream", () => import("./sink.ts")]];

export const triggers: LazyTriggerType[] = [
  ["stream", () => import("./change_trigger.ts")],
  ["stream:join", () => import("./join_trigger.ts")],
  ["stream:leave", () => import("./leave_trigger.ts")],
];
