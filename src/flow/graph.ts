import type { PlanEdge, PlanStep } from "../contracts/plan.ts";
import type { SourceLocation } from "./problems.ts";

/** An edge, and where the flow names it. */
export interface Link extends PlanEdge {
  at?: SourceLocation;
  /** A trigger's `to` names it. */
  isTriggerTarget?: boolean;
}

/** A step, with what the shape of the graph depends on. */
export interface Vertex {
  step: PlanStep;
  at: SourceLocation;
  routesOnly?: boolean;
  /** In a loop, the step that starts the body. */
  bodyStart?: string;
}

/** Edges, indexed by both their ends. */
export class Links {
  readonly all: Link[] = [];
  readonly #from = new Map<string, Link[]>();
  readonly #to = new Map<string, Link[]>();

  constructor(links: Iterable<Link> = []) {
    for (const link of links) this.add(link);
  }

  add(link: Link): void {
    this.all.push(link);
    this.#from.getOrInsert(link.from, []).push(link);
    this.#to.getOrInsert(link.to, []).push(link);
  }

  from(id: string): readonly Link[] {
    return this.#from.get(id) ?? [];
  }

  to(id: string): readonly Link[] {
    return this.#to.get(id) ?? [];
  }

  /** The steps in `starts` and all that they lead to over edges that `follows` accepts. */
  reach(starts: Iterable<string>, follows: (link: Link) => boolean): Set<string> {
    const reached = new Set(starts);
    for (const id of reached) for (const link of this.from(id)) if (follows(link)) reached.add(link.to);
    return reached;
  }

  /** Whether what the step emits goes to no other step. */
  isDangling({ step, routesOnly }: Vertex): boolean {
    return !routesOnly && this.from(step.id).every(({ role }) => role === "error" || role === "routed");
  }

  /** The steps whose records all end in side inputs, such as a lookup table and the steps that clean it. */
  sideFeeders(): Set<string> {
    const carried = (id: string) => this.from(id).filter(({ role }) => role !== "error");
    const feeders = new Set<string>();
    const waiting = this.all.filter(({ role }) => role === "side").map(({ from }) => from);
    for (const id of waiting) {
      if (feeders.has(id) || !carried(id).every(({ role, to }) => role === "side" || feeders.has(to))) continue;
      feeders.add(id);
      waiting.push(...this.to(id).map(({ from }) => from));
    }
    return feeders;
  }

  /** The steps that a loop's records pass through before they come back. */
  bodyOf({ step, bodyStart }: Vertex): Set<string> {
    if (bodyStart === undefined || bodyStart === step.id) return new Set();
    return this.reach([bodyStart], ({ role, to }) => to !== step.id && (role === "main" || role === "routed"));
  }
}
