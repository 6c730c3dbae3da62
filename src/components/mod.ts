import type { LazyStepType } from "../core/registry.ts";
import { steps as basic } from "./basic/mod.ts";
import { steps as files } from "./files/mod.ts";
import { steps as records } from "./records/mod.ts";

export const builtInSteps: LazyStepType[] = [
  ...files,
  ...basic,
  ...records,
];
