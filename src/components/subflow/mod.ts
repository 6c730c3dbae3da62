import type { LazyStepType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [
  ["control", "subflow", () => import("./subflow.ts")],
];
