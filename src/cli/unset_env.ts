import { type CheckedFlow, FlowError, type FlowOptions, loadFlow } from "../flow/mod.ts";

/** One value of each form that options ask of the environment. The first is valid as text, a number, a host or a port. */
const PLACEHOLDERS = [
  "60431",
  "60431s",
  "false",
  "https://unset.invalid",
  "postgres://unset.invalid/unset",
  "smtp://unset.invalid",
  "unset@unset.invalid",
];

const UNSET = /^the environment variable (\S+) is not set/;

/**
 * Loads a flow for a command that calls nothing, and so should need no secret. Each variable that the flow lacks gets
 * the placeholder that leaves the fewest problems. If some remain, the flow is reported with its real environment.
 */
export async function loadWithoutEnv(file: string, options: FlowOptions): Promise<CheckedFlow & { unset: string[] }> {
  const load = (env?: Map<string, string>) =>
    loadFlow(file, { ...options, env }).catch((error) => error instanceof FlowError ? error : Promise.reject(error));
  const real = await load();
  const env = new Map(Object.entries(Deno.env.toObject())), unset: string[] = [];
  let best = real;

  // The checker names one variable of a value at a time.
  for (let name; (name = unsetIn(best).find((name) => !env.has(name)));) {
    unset.push(name);
    best = await load(env.set(name, PLACEHOLDERS[0]));
  }
  for (const name of unset) {
    for (const value of PLACEHOLDERS.slice(1)) {
      if (!(best instanceof FlowError)) break;
      const tried = await load(new Map(env).set(name, value));
      if (tried instanceof FlowError && tried.problems.length >= best.problems.length) continue;
      env.set(name, value);
      best = tried;
    }
  }
  if (best instanceof FlowError) throw real;
  return { ...best, unset };
}

function unsetIn(loaded: CheckedFlow | FlowError): string[] {
  return loaded instanceof FlowError ? loaded.problems.flatMap(({ message }) => UNSET.exec(message)?.[1] ?? []) : [];
}
