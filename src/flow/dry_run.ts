import { type Guard, GUARDS } from "../contracts/plan.ts";
import { STDIN } from "./edges.ts";
import type { Link, Vertex } from "./graph.ts";

/**
 * Under `run` the standard input takes the place of the triggers. A step gets each record once if any of its triggers
 * would let that in. Their `when` moves to the edge, and a `condition` takes a step of its own.
 */
export function replaceTriggers(vertices: Map<string, Vertex>, links: readonly Link[]): Link[] {
  const triggers = new Map([...vertices].filter(([, { step }]) => step.trigger));
  for (const id of triggers.keys()) vertices.delete(id);
  const fed = Map.groupBy(links.filter(({ from, role }) => triggers.has(from) && role === "main"), ({ to }) => to);
  const guardOf = ({ from, when }: Link): Guard => {
    const { step } = triggers.get(from)!;
    const source = [step.when, when].flatMap((each) => each ? `(${each.source})` : []).join(" and ");
    return { when: source ? { source } : undefined, condition: step.trigger!.condition };
  };
  // Steps with the same guards share them, so that a function is called once for each record.
  const alike = Map.groupBy(fed, ([, own]) => JSON.stringify(own.map(guardOf)));
  const standIns = [...alike.values()].flatMap((group): Link[] => {
    const [[first, own]] = group, guards = own.map(guardOf), guarded = own[guards.findIndex((each) => each.condition)];
    if (!guarded) {
      const when = guards.every(({ when }) => when) && { source: guards.map(({ when }) => when!.source).join(" or ") };
      return group.map(([to]) => ({ from: STDIN, to, role: "main", when: when || undefined }));
    }
    const { step: { place, vars, state, timeout, retry, onError }, at } = triggers.get(guarded.from)!;
    const id = vertices.has(guarded.from) ? `${guarded.from}/(${first})` : guarded.from, options = { guards };
    const step = { id, kind: "transform", type: GUARDS, options, place, vars, state, timeout, retry, onError } as const;
    vertices.set(id, { step, at });
    return [{ from: STDIN, to: id, role: "main" }, ...group.map(([to]): Link => ({ from: id, to, role: "main" }))];
  });
  return [...standIns, ...links.filter(({ from }) => !triggers.has(from))];
}
