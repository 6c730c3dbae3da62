import type { LazyStepType, LazyTriggerType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [
  ["source", "file", () => import("./source.ts")],
  ["sink", "file", () => import("./sink.ts")],
  ["source", "parquet", () => import("./parquet_source.ts")],
  ["sink", "parquet", () => import("./parquet_sink.ts")],
];

export const triggers: LazyTriggerType[] = [
  ["file", () => import("./arrivals/trigger.ts")],
];
