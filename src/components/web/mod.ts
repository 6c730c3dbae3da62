import type { LazyStepType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [
  ["source", "http", () => import("./source.ts")],
  ["transform", "http", () => import("./transform.ts")],
  ["sink", "http", () => import("./sink.ts")],
  ["sink", "email", () => import("./email.ts")],
];
