import type { LazyStepType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [
  ["transform", "sort", () => import("./sort.ts")],
  ["transform", "join", () => import("./join.ts")],
  ["transform", "merge", () => import("./merge.ts")],
];
