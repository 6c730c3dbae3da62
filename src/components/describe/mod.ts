import type { LazyStepType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [["transform", "describe", () => import("./describe.ts")]];
