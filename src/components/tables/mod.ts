import type { LazyStepType } from "../../core/registry.ts";

export const steps: LazyStepType[] = [
  ["transform", "sort", () => import("./sort.ts")],
  ["transform", "join", () => import("./join.ts")],
  ["transform", "merge", () => import("./merge.ts")],
];
