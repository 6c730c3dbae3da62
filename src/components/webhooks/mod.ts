import type { LazyStepType, LazyTriggerType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [["sink", "respond", () => import("./respond.ts")]];

export const triggers: LazyTriggerType[] = [["http", () => import("./http.ts")]];
