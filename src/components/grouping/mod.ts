import type { LazyStepType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [
  ["transform", "aggregate", () => import("./aggregate.ts")],
  ["transform", "batch", () => import("./batch.ts")],
  ["transform", "dedup", () => import("./dedup.ts")],
  ["transform", "pivot", () => import("./pivot.ts")],
];
