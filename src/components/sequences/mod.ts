// Steps that work across rows. They are compositions of the sort in `tables`, the groups and reducers in `grouping`, and
// the edits in `records`.

import type { LazyStepType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [
  ["transform", "window", () => import("./window/mod.ts")],
  ["transform", "limit", () => import("./limit.ts")],
  ["transform", "tail", () => import("./tail.ts")],
  ["transform", "sample", () => import("./sample.ts")],
  ["transform", "fill", () => import("./fill.ts")],
];
