import type { LazyTriggerType } from "../../contracts/registry.ts";

export const triggers: LazyTriggerType[] = [
  ["postgres", () => import("./postgres.ts")],
];
