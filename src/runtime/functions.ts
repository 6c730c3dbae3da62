import { HttpFunction, httpFunctionOption, type HttpFunctionOptions } from "../components/functions/http_function.ts";
import { RUN_TRIES } from "../components/web/client.ts";
import { checkedName } from "../contracts/function_name.ts";
import type { CallerContext, DeclaredFunctions, FunctionHandle, Functions } from "../contracts/functions.ts";
import { opt } from "../contracts/options.ts";
import { Registry } from "../contracts/registry.ts";
import { child } from "../flow/node.ts";
import { SoharaError } from "../util/errors.ts";
import { didYouMean } from "../util/suggest.ts";
import { credentialsIn } from "./secrets.ts";
import { SettingsFile } from "./settings.ts";

const FUNCTIONS = opt.mapping(httpFunctionOption).refine((all) => (all.keys().forEach(checkedName), all));

export function readFunctions(folder: string): DeclaredFunctions {
  const file = new SettingsFile(folder, new Registry()), node = child(file.root, "functions");
  const checked = node && file.loader.check(FUNCTIONS, node, "functions", file.scope);
  const byName = checked ?? new Map<string, HttpFunctionOptions>(), env = file.loader.env.secrets;
  file.throwProblems();
  return {
    byName,
    secrets: [...env.values(), ...byName.values().flatMap(({ auth }) => credentialsIn(auth))],
    open(name, context, tries) {
      const options = byName.get(name), fn = options && new HttpFunction(name, options, env, context, tries);
      fn?.open();
      return fn;
    },
  };
}

/** Opens a function outside a server: a declared one, or else one of the `workers` of a server that runs. */
export async function openForRun(
  name: string,
  context: CallerContext,
  folder: string,
  workers?: () => Promise<Functions | undefined>,
): Promise<FunctionHandle> {
  const declared = readFunctions(folder);
  const fn = declared.open(name, context, RUN_TRIES) ?? await (await workers?.())?.open(name, context);
  if (fn) return fn;
  const problem = `sohara.yaml declares no function "${name}", and no server is in reach whose workers could offer it.`;
  const fix = workers
    ? "Start `sohara serve` with the same data folder, and connect the worker to it."
    : "Serve the flow, and connect the worker to that server.";
  const error = new SoharaError(`${problem}${didYouMean(name, [...declared.byName.keys()])} ${fix}`);
  // A redrive may well send no record to this step, so it fails only once one comes.
  return { capacity: 1, takesBatches: true, call: () => Promise.reject(error) };
}
