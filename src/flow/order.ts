import type { Link, Links, Vertex } from "./graph.ts";
import type { Diagnostics } from "./problems.ts";

/** Adds the back edges from the ends of each loop's body. Inner loops go first, as they may end an outer body. */
export function closeLoops(vertices: Map<string, Vertex>, links: Links, head: string): void {
  const loops = [...vertices.values()].filter((vertex) => vertex.bodyStart !== undefined);
  // Here outer loops go first, or an inner body would extend along an explicit back edge of the outer loop.
  const roots = [...vertices.keys()].filter((id) => links.to(id).length === 0);
  const byDistance = [...links.reach([...roots, head], () => true)];
  loops.sort((a, b) => byDistance.indexOf(a.step.id) - byDistance.indexOf(b.step.id));
  for (const loop of loops) {
    const body = links.bodyOf(loop);
    for (const link of links.to(loop.step.id)) if (link.role === "main" && body.has(link.from)) link.role = "back";
  }
  for (const loop of loops.reverse()) {
    const { id } = loop.step;
    if (links.to(id).some(({ role }) => role === "back")) continue;
    // A sink that records are routed to, such as one for rejects, is a way out of the loop.
    const unrouted = links.reach([loop.bodyStart!], ({ role }) => role === "main");
    for (const member of links.bodyOf(loop)) {
      const vertex = vertices.get(member);
      if (!vertex || !links.isDangling(vertex) || (vertex.step.kind === "sink" && !unrouted.has(member))) continue;
      links.add({ from: member, to: id, role: "back" });
    }
  }
}

/** Sorts the steps topologically, with a loop's body right after the loop. It reports cycles. */
export function ordered(vertices: Map<string, Vertex>, links: Links, diagnostics: Diagnostics): Vertex[] {
  const result = new Map<string, Vertex>();
  const trail: Link[] = [];
  const place = (id: string) => {
    const vertex = vertices.get(id);
    if (!vertex || result.has(id)) return;
    const body = links.bodyOf(vertex);
    const intoBody = [...body].flatMap((member) => links.to(member))
      .filter(({ from, role }) => from === id ? role !== "routed" : !body.has(from));
    for (const link of [...links.to(id), ...intoBody]) {
      const mustWait = link.to === id ? link.role !== "back" : link.role === "side";
      if (!mustWait || result.has(link.from)) continue;
      const start = [...trail, link].findIndex(({ to }) => to === link.from);
      if (start >= 0) noteCycle([...trail.slice(start), link].reverse(), vertices, diagnostics);
      else {
        trail.push({ ...link, to: id });
        place(link.from);
        trail.pop();
      }
    }
    if (result.has(id)) return;
    result.set(id, vertex);
    for (const { from, to, at } of intoBody.filter(({ role }) => role !== "side")) {
      const message = `the body of the loop "${id}" leads here, so "${from}" can't. ` +
        "A body's last step needs no edge: its records go back to the loop, and leave by the loop's edges";
      diagnostics.error(at ?? vertices.get(to)?.at, message, to);
    }
    const outerTrail = trail.splice(0);
    for (const member of vertices.keys()) if (body.has(member)) place(member);
    trail.push(...outerTrail);
  };
  for (const id of vertices.keys()) place(id);
  return [...result.values()];
}

function noteCycle(cycle: Link[], vertices: Map<string, Vertex>, diagnostics: Diagnostics): void {
  const ids = [cycle[0].from, ...cycle.map(({ to }) => to)].join(" → ");
  const at = cycle.at(-1)!.at ?? cycle.find((link) => link.at)?.at ?? vertices.get(cycle[0].from)?.at;
  diagnostics.error(at, `the steps form a cycle: ${ids}. Remove one of these edges, or repeat steps with a "loop"`);
}
