import type { LazyTriggerType } from "../../contracts/registry.ts";

export const triggers: LazyTriggerType[] = [
  ["cron", () => import("./cron.ts")],
];
