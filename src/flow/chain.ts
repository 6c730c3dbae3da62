import type { Link, Links, Vertex } from "./graph.ts";
import type { Diagnostics } from "./problems.ts";

/**
 * The edges of a flow that lists none: each step feeds the next, and `named` holds the edges that steps name.
 *
 * - A named target stays out of the chain, and so does a step that only such targets feed.
 * - A step with `inputs` is fed by those alone.
 * - A trigger's target stays in the chain if the results of the step before it would otherwise be lost.
 * - Each target of a step that only routes, such as a switch, starts a branch that the steps after it continue. The
 *   step after the last target gathers the branches that don't end in a sink.
 */
export function chainLinks(vertices: Vertex[], named: Links, head: string, diagnostics: Diagnostics): Link[] {
  const links: Link[] = [];
  const aside = new Set<string>();
  const branches = new Branches(vertices, named);
  let tail = firstTail(vertices, named, head);
  const isOwnSink = ({ step }: Vertex) =>
    step.kind === "sink" && named.to(step.id).every(({ role }) => role === "main");
  // In a flow without a sink, every step without a successor leads to the standard output.
  const isStranded = (id: string | undefined, next: Vertex) =>
    id !== undefined && branches.isOpen(id) && vertices.slice(vertices.indexOf(next)).some(isOwnSink) &&
    vertices.some(({ step }) => step.id === id && step.kind !== "source");
  for (const vertex of vertices) {
    const { id, kind } = vertex.step;
    if (kind === "source") continue;
    const body = named.bodyOf(vertex);
    const inputs = named.to(id).filter(({ role, from }) => role === "main" && !body.has(from));
    if (branches.starts(vertex, aside)) {
      tail = branches.enter(id, tail);
    } else if (named.to(id).some(({ role }) => role === "routed" || role === "error")) {
      aside.add(id);
    } else if (inputs.length > 0 && !(inputs.every((link) => link.isTriggerTarget) && isStranded(tail, vertex))) {
      if (inputs.every(({ from }) => aside.has(from)) || isSideInput(id, named)) aside.add(id);
      else tail = id;
    } else if (tail === undefined) {
      const sources = vertices.filter(({ step }) => step.kind === "source").map(({ step }) => step.id).join(", ");
      diagnostics.error(
        vertex.at,
        `with several sources, the steps form no chain. Say what feeds this one, as in "inputs: [${sources}]", or list "edges"`,
        id,
      );
      tail = id;
    } else if (isSideInput(id, named)) {
      links.push({ from: tail, to: id, role: "main" });
      aside.add(id);
    } else {
      links.push(...branches.feeders(vertex, tail, diagnostics).map((from): Link => ({ from, to: id, role: "main" })));
      tail = id;
    }
  }
  return links;
}

function isSideInput(id: string, named: Links): boolean {
  return named.from(id).some(({ role }) => role === "side");
}

/** Where the chain starts: its one source, or else the one that no step names. */
function firstTail(vertices: Vertex[], named: Links, head: string): string | undefined {
  const sources = vertices.filter(({ step }) => step.kind === "source" && !isSideInput(step.id, named));
  if (sources.length < 2) return sources[0]?.step.id ?? head;
  const unnamed = sources.filter(({ step }) => named.from(step.id).every(({ role }) => role !== "main"));
  return unnamed.length === 1 ? unnamed[0].step.id : undefined;
}

/** Follows the branches behind the steps that only route, as the chain passes them. */
class Branches {
  readonly #byId: Map<string, Vertex>;
  readonly #passed = new Set<string>();
  /** The last steps of the branches before the current one. */
  #ends: string[] = [];

  constructor(vertices: Vertex[], readonly named: Links) {
    this.#byId = new Map(vertices.map((vertex) => [vertex.step.id, vertex]));
  }

  /** Whether the step starts a branch. A sink is a branch by itself, which no later step continues. */
  starts({ step }: Vertex, aside: Set<string>): boolean {
    return step.kind !== "sink" && this.#routers(step.id).some((router) => !aside.has(router));
  }

  enter(id: string, tail: string | undefined): string {
    if (tail !== undefined) this.#ends.push(tail);
    this.#passed.add(id);
    return id;
  }

  feeders({ step, at }: Vertex, tail: string, diagnostics: Diagnostics): string[] {
    const open = this.#ends.filter((id) => this.isOpen(id));
    if (open.length === 0 || this.#hasBranchToCome()) return this.#byId.get(tail)?.routesOnly ? [] : [tail];
    this.#ends = [];
    const ends = this.#byId.get(tail)?.routesOnly ? open : [...open, tail];
    if (step.kind !== "sink" && !ends.every((id) => this.#passed.has(id))) {
      const fix = `Add "inputs: [${tail}]" or "inputs: [${ends.join(", ")}]"`;
      diagnostics.error(
        at,
        `it is unclear whether this step continues one branch or gathers them all. ${fix}`,
        step.id,
      );
    }
    return ends;
  }

  #routers(id: string): string[] {
    const links = this.named.to(id).filter(({ role, from }) => role === "routed" && this.#byId.get(from)?.routesOnly);
    return links.map(({ from }) => from);
  }

  /** Whether the step's results lead nowhere yet. */
  isOpen(id: string): boolean {
    const vertex = this.#byId.get(id);
    return vertex !== undefined && vertex.step.kind !== "sink" && this.named.isDangling(vertex);
  }

  #hasBranchToCome(): boolean {
    const routers = new Set([...this.#passed].flatMap((id) => this.#routers(id)));
    return [...routers].flatMap((router) => this.named.from(router)).some(({ role, to }) => {
      return role === "routed" && !this.#passed.has(to) && this.#byId.get(to)?.step.kind !== "sink";
    });
  }
}
