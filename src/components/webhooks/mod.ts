import type { LazyStepType, LazyTriggerType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [
  ["sink", "respond", () => import("./respond.ts")],
  ["sink", "stream", () => import("./streams/sink.ts")],
];

export const triggers: LazyTriggerType[] = [
  ["http", () => import("./http.ts")],
  ["stream", () => import("./streams/change_trigger.ts")],
  ["stream:join", () => import("./streams/join_trigger.ts")],
  ["stream:leave", () => import("./streams/leave_trigger.ts")],
];
