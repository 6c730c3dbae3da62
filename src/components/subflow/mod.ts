import type { LazyStepType } from "../../core/registry.ts";

export const steps: LazyStepType[] = [
  ["control", "subflow", () => import("./subflow.ts")],
];
