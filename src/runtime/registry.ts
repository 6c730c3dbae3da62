import { builtInSteps, builtInTriggers } from "../components/mod.ts";
import { loadPlugin } from "../components/scripts/mod.ts";
import { Registry } from "../contracts/registry.ts";

/** A new registry with the built-in step types, to which a program may add its own. */
export function builtInRegistry(): Registry {
  return new Registry(builtInSteps, loadPlugin, builtInTriggers);
}
