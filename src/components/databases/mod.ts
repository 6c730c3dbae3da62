import type { LazyStepType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [
  ["source", "db", () => import("./source.ts")],
  ["transform", "db", () => import("./transform.ts")],
  ["sink", "db", () => import("./sink.ts")],
];
