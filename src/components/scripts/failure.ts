import { formatDuration } from "../../util/duration.ts";
import type { Failure, Limits } from "./protocol.ts";

/** Why a sandbox can't go on. */
export type Cause = "timeout" | "memory" | "stack" | "stuck" | "crash";

/** What a script threw. Scripts can throw anything, so no member can be relied on. */
export interface Thrown {
  name?: unknown;
  message?: unknown;
  stack?: unknown;
  class?: unknown;
  outage?: unknown;
  retryAfter?: unknown;
  /** It threw nothing, but waits for a promise that nothing is left to settle. */
  isStuck?: boolean;
}

export function timeoutMessage({ timeout }: Limits): string {
  return `the script ran for longer than its \`timeout\` of ${formatDuration(timeout)}`;
}

const TOO_DEEP = "the script's calls or values nest too deep; look for a recursion without end";

/** Describes a failure, starting with the file and line if those are known. */
export function failureOf(thrown: Thrown, cause: Cause | undefined, limits: Limits): Omit<Failure, "lost"> {
  const place = placeIn(String(thrown.stack));
  const message = `${place ? `${place}: ` : ""}${reasonOf(thrown, cause, limits)}`;
  if (cause) return { message, class: cause === "timeout" ? cause : "data" };
  return {
    message,
    class: thrown.class === "io" || thrown.class === "timeout" ? thrown.class : "data",
    outage: thrown.outage === true,
    retryAfter: Number(thrown.retryAfter) || 0,
  };
}

function reasonOf({ name, message }: Thrown, cause: Cause | undefined, limits: Limits): string {
  if (cause === "timeout") return timeoutMessage(limits);
  if (cause === "memory" || (name === "InternalError" && message === "out of memory")) {
    return `the script needs more than its \`memory\` of ${Number((limits.memory / 2 ** 20).toFixed(1))} MiB`;
  }
  if (cause === "stuck") return "the script awaits a promise that never settles";
  if (cause === "stack" || message === "stack overflow") return TOO_DEEP;
  if (message === "unsupported keyword: export") return "scripts are CommonJS; drop `export`, and use `require`";
  return name === undefined || name === "Error" ? String(message) : `${name}: ${message}`;
}

/** The innermost frame that is the user's. Frames read `at f (lib.js:3:9)`, or `at lib.js:3:9` for a syntax error. */
function placeIn(stack: string): string | undefined {
  const places = Array.from(stack.matchAll(/^ +at (?:[^(\n]* \()?(.+?:\d+)(?::\d+)?\)?$/gm), ([, place]) => place);
  return places.find((place) => !place.startsWith("sohara:") && !place.startsWith("<input>"));
}
