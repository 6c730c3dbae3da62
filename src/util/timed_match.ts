import type { Context, Script } from "node:vm";

/** The milliseconds that a pattern gets for one text, where no engine can run it in linear time. */
export const MATCH_TIME_LIMIT = 1000;

/** Only a script of `node:vm` can be stopped in the middle of a match. */
let timed: { script: Script; context: Context } | undefined;

/**
 * Gives what `match` does, or `undefined` if V8 runs out of time, or of room for its backtracking. It may be stopped
 * anywhere, so it must change nothing.
 */
export function matchWithin<T>(timeout: number, match: () => T): T | undefined {
  const vm = process.getBuiltinModule("node:vm");
  timed ??= { script: new vm.Script("match()"), context: vm.createContext() };
  try {
    return timed.script.runInContext(Object.assign(timed.context, { match }), { timeout });
  } catch (error) {
    const { name, code } = error as { name: string; code?: string };
    if (code !== "ERR_SCRIPT_EXECUTION_TIMEOUT" && name !== "RangeError") throw error;
  } finally {
    timed.context.match = undefined;
  }
}
