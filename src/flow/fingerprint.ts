import { Exact } from "../core/number.ts";
import type { PlanEdge, PlanStep } from "../core/plan.ts";

/** A hash of what the steps and edges do. Layout, comments and labels don't count. */
export async function fingerprintOf(steps: PlanStep[], edges: PlanEdge[]): Promise<string> {
  const meaning = steps.map((step) => ({ ...step, place: undefined, name: undefined, description: undefined }));
  const json = JSON.stringify([meaning, edges], (_key, value) => {
    if (value instanceof Map || value instanceof Set) return { entries: [...value] };
    return value instanceof Exact || value instanceof RegExp || typeof value === "bigint" ? [String(value)] : value;
  });
  return new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(json))).toHex();
}
