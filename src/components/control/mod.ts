import type { LazyStepType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [
  ["control", "join", () => import("./join/mod.ts")],
  ["control", "loop", () => import("./loop.ts")],
  ["control", "throttle", () => import("./throttle.ts")],
];
