import type { Host } from "../contracts/context.ts";
import type { Plan } from "../contracts/plan.ts";
import { masker } from "../data/secrets.ts";
import { systemClock } from "../util/clock.ts";

/** A host to which nobody listens. Callers replace the members that they can provide. */
export function defaultHost(plan: Pick<Plan, "env">): Host {
  return {
    clock: systemClock,
    cause: {},
    mask: masker(plan.env.values()),
    reply() {},
    log() {},
    collect() {},
  };
}
