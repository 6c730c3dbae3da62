import type { LazyTriggerType } from "../../core/registry.ts";

export const triggers: LazyTriggerType[] = [
  ["cron", () => import("./cron.ts")],
];
