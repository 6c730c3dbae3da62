import type { LazyStepType } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [
  ["transform", "filter", () => import("./filter.ts")],
  ["transform", "map", () => import("./map.ts")],
  ["transform", "select", () => import("./select.ts")],
  ["transform", "drop", () => import("./drop.ts")],
  ["transform", "rename", () => import("./rename.ts")],
  ["transform", "add_field", () => import("./add_field.ts")],
  ["transform", "assert", () => import("./assert.ts")],
  ["transform", "state", () => import("./state.ts")],
  ["transform", "schema", () => import("./schema.ts")],
  ["transform", "split", () => import("./split.ts")],
  ["transform", "unpivot", () => import("./unpivot.ts")],
  ["transform", "flatten", () => import("./flatten.ts")],
  ["transform", "unflatten", () => import("./unflatten.ts")],
  ["control", "switch", () => import("./switch.ts")],
  ["control", "foreach", () => import("./foreach.ts")],
  ["control", "parallel", () => import("./parallel.ts")],
];
