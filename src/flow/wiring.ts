import { chainLinks } from "./chain.ts";
import { distinctLinks } from "./edges.ts";
import { type Link, Links, type Vertex } from "./graph.ts";
import { closeLoops } from "./order.ts";
import type { Diagnostics } from "./problems.ts";

/** Where records enter and leave a list of steps that has no source or sink of its own. */
export interface OpenEnds {
  head: string;
  tail: string;
  /** Steps without a successor lead to `tail` even if there are sinks. */
  isTailWanted: boolean;
}

/** The steps of one flow or subflow with all their edges. */
export interface Wiring {
  vertices: Map<string, Vertex>;
  links: Links;
  /** The sources of the flow's records, without those of side inputs. */
  mainSources: Vertex[];
  /** The sinks of its results, without those for failures, rejects and notices. */
  mainSinks: Vertex[];
  /** The steps that a trigger feeds if it has no `to` and no edge. */
  firstSteps: string[];
}

/** Completes the edges that the flow lists and those that its steps name. */
export function wire(steps: Vertex[], listed: Link[], named: Link[], ends: OpenEnds, diagnostics: Diagnostics): Wiring {
  const vertices = new Map(steps.map((vertex) => [vertex.step.id, vertex]));
  const chain = listed.length > 0 ? [] : chainLinks(steps, new Links(named), ends.head, diagnostics);
  const links = new Links(
    distinctLinks([...listed, ...chain, ...named]).filter((link) => {
      return isPassable(link, vertices, ends, diagnostics);
    }),
  );
  const sources = steps.filter(({ step }) => step.kind === "source");
  const sideFeeders = links.sideFeeders();
  const mainSources = sources.filter(({ step }) => !sideFeeders.has(step.id));
  if (mainSources.length === 0 && links.from(ends.head).length === 0) {
    for (const { step } of roots(steps, links)) links.add({ from: ends.head, to: step.id, role: "main" });
  }
  const firstSteps = firstStepsOf(steps, links, mainSources);
  for (const source of mainSources.filter((vertex) => vertex.step.trigger && links.isDangling(vertex))) {
    for (const to of listed.length > 0 ? firstSteps : []) links.add({ from: source.step.id, to, role: "main" });
  }
  closeLoops(vertices, links, ends.head);

  const starts = [ends.head, ...sources.map(({ step }) => step.id)];
  const reached = links.reach(starts, ({ role }) => role !== "side");
  const withoutErrors = links.reach(starts, ({ role }) => role !== "side" && role !== "error");
  const mainLine = links.reach(
    starts,
    ({ role, from }) => role === "main" || (role === "routed" && !!vertices.get(from)?.routesOnly),
  );
  const mainSinks = steps.filter(({ step }) =>
    step.kind === "sink" && (mainLine.has(step.id) || !reached.has(step.id))
  );
  const takesLooseEnds = ends.isTailWanted || mainSinks.length === 0;
  for (const vertex of steps) {
    const { id, kind } = vertex.step;
    if (!reached.has(id)) noteUnreached(vertex, links, diagnostics);
    else if (kind === "sink" || !links.isDangling(vertex)) continue;
    else if (takesLooseEnds && withoutErrors.has(id)) links.add({ from: id, to: ends.tail, role: "main" });
    else {diagnostics.warn(
        vertex.at,
        'its results go nowhere. Give it an edge, or name it in the "inputs" of a sink',
        id,
      );}
  }
  return { vertices, links, mainSources, mainSinks, firstSteps };
}

function isPassable(
  { from, to, role, at }: Link,
  vertices: Map<string, Vertex>,
  ends: OpenEnds,
  diagnostics: Diagnostics,
) {
  if (vertices.has(to) ? vertices.get(to)!.step.kind === "source" : to === ends.head) {
    diagnostics.error(at, `"${to}" is a source, so "${from}" can't feed it`);
  } else if (from === ends.tail && !vertices.has(from)) {
    diagnostics.error(at, `"${from}" is the end of the flow, so it can't feed "${to}"`);
  } else if (role === "main" && vertices.get(from)?.routesOnly) {
    diagnostics.warn(
      at,
      `it sends records only to the steps that its options name, so none reach "${to}" from here`,
      from,
    );
  } else return true;
  return false;
}

/** The first step at which records enter or, where no source feeds any, all that the standard input would feed. */
function firstStepsOf(steps: Vertex[], links: Links, sources: Vertex[]): string[] {
  const fed = sources.flatMap(({ step }) => links.from(step.id)).flatMap(({ role, to }) => role === "main" ? to : []);
  const unfed = roots(steps, links).map(({ step }) => step.id);
  if (fed.length === 0) return unfed;
  // The steps may be listed in any order, and a source may feed one that lies behind another.
  const entries = new Set([...fed, ...unfed.filter((id) => links.to(id).length === 0 && links.from(id).length > 0)]);
  const behind = links.reach([...entries].flatMap((id) => links.from(id).map(({ to }) => to)), () => true);
  return [steps.find(({ step: { id } }) => entries.has(id) && !behind.has(id))?.step.id ?? fed[0]];
}

/** The steps that nothing feeds. One without any edge is left out as a likely mistake, unless no step has an edge. */
function roots(steps: Vertex[], links: Links): Vertex[] {
  const unfed = steps.filter(({ step }) =>
    step.kind !== "source" && links.to(step.id).every(({ role }) => role === "side")
  );
  const connected = unfed.filter(({ step }) => links.from(step.id).length + links.to(step.id).length > 0);
  if (connected.length > 0) return connected;
  // A loop with an explicit back edge is still a root if only its own body feeds it.
  const loop = steps.find((vertex) => links.to(vertex.step.id).some(({ from }) => links.bodyOf(vertex).has(from)));
  return loop ? [loop] : unfed.slice(0, 1);
}

function noteUnreached({ step: { id }, at }: Vertex, links: Links, diagnostics: Diagnostics): void {
  const reader = links.from(id).find(({ role }) => role === "side");
  const fix = 'Add an edge to it, give it "inputs", or name it as a target';
  if (reader) diagnostics.error(at, `"${reader.to}" reads this step, but no record can reach it. ${fix}`, id);
  else diagnostics.warn(at, `no record can reach this step, so it is left out. ${fix}`, id);
}
