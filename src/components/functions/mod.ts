import type { LazyStepType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [
  ["transform", "call", () => import("./call.ts")],
  ["transform", "(guards)", () => import("./guards.ts")],
];
