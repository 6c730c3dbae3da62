import type { LazyStepType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [
  ["source", "inline", () => import("./inline.ts")],
  ["sink", "log", () => import("./log.ts")],
  ["sink", "noop", () => import("./noop.ts")],
  ["sink", "collect", () => import("./collect.ts")],
];
