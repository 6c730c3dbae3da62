import type { LazyStepType, PluginLoader } from "../../contracts/registry.ts";

export const steps: LazyStepType[] = [
  ["source", "script", () => import("./source.ts")],
  ["transform", "script", () => import("./transform.ts")],
  ["sink", "script", () => import("./sink.ts")],
];

export const loadPlugin: PluginLoader = async (file, folder) => (await import("./plugin.ts")).loadPlugin(file, folder);
