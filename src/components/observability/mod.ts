import type { LazyTriggerType } from "../../contracts/registry.ts";

export const triggers: LazyTriggerType[] = [
  ["log", () => import("./log.ts")],
  ["trace", () => import("./trace.ts")],
  ["configuration", () => import("./configuration.ts")],
];
