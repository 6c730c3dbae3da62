import type { LazyStepType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [
  ["control", "approve", () => import("./approve.ts")],
  ["control", "wait", () => import("./wait.ts")],
  ["control", "delay", () => import("./delay.ts")],
];
