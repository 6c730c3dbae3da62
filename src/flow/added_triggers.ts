import type { PlanStep } from "../contracts/plan.ts";
import { fromPlain } from "../data/value.ts";
import type { Assembler } from "./assemble.ts";
import { namedLinks } from "./edges.ts";
import { type Link, Links, type Vertex } from "./graph.ts";
import { nodeOf } from "./node.ts";
import { ordered } from "./order.ts";
import { outlineNodes } from "./outline.ts";
import { type Problem, toProblems } from "./problems.ts";
import { type Level, readStep } from "./reading.ts";
import { refuseDeadEnd, withTriggerLinks } from "./triggers.ts";
import type { Wiring } from "./wiring.ts";

// Triggers that an operator adds are attached to the finished graph, so they can't change the id, the kind or the edges
// of any step. Each is checked alone, so one that doesn't fit affects no other.

export interface RejectedTrigger {
  problems: Problem[];
  /** Present if the trigger's options are valid, and only its edges are not. */
  step?: PlanStep;
}

type Flow = Wiring & { level: Level };

/** Adds the triggers that fit to the assembler's graph, and gives the others. */
export async function addTriggers(
  declarations: ReadonlyMap<string, object>,
  flow: Flow,
  assembler: Assembler,
): Promise<Map<string, RejectedTrigger>> {
  const { diagnostics: { errors }, env } = assembler.loader, rejected = new Map<string, RejectedTrigger>();
  for (const [id, declaration] of errors.length === 0 ? declarations : []) {
    const trigger = await readTrigger(id, declaration, flow, assembler);
    const links = trigger && checkedLinks(trigger, flow, assembler);
    if (trigger && links && errors.length === 0) {
      assembler.vertices.set(id, trigger);
      assembler.links.push(...links);
    } else rejected.set(id, { problems: toProblems(errors.splice(0), env.masker()), step: trigger?.step });
  }
  return rejected;
}

async function readTrigger(id: string, declaration: object, { level }: Flow, assembler: Assembler) {
  const { diagnostics } = assembler.loader;
  if (assembler.vertices.has(id)) {
    return void diagnostics.error(undefined, `the flow has a step "${id}"; give the trigger another "id"`);
  }
  const [outline] = await outlineNodes([nodeOf(fromPlain(declaration))], [], level);
  if (!outline?.candidates[0]) return undefined;
  const reading = readStep(outline, outline.candidates[0], level);
  const trigger = assembler.add(reading, level.document.vars);
  return reading.faults.length === 0 ? trigger : undefined;
}

function checkedLinks(trigger: Vertex, { level, firstSteps }: Flow, assembler: Assembler): Link[] {
  const { id } = trigger.step, { diagnostics } = assembler.loader;
  const own = withTriggerLinks([trigger], namedLinks(assembler.readings.get(id)!, level), true);
  if (diagnostics.errors.length > 0) return own;
  if (own.every(({ role }) => role !== "main")) {
    own.push(...firstSteps.map((to): Link => ({ from: id, to, role: "main" })));
  }
  const vertices = new Map(assembler.vertices).set(id, trigger), links = new Links([...assembler.links, ...own]);
  const tables = new Links(assembler.links).sideFeeders();
  for (const { from, to } of own) {
    const obstacle = obstacleAt(vertices.get(to)?.step, tables);
    if (obstacle) diagnostics.error(undefined, `"${to}" ${obstacle}, so "${from}" can't feed it`, id);
  }
  if (diagnostics.errors.length === 0) refuseDeadEnd(trigger, vertices, links, diagnostics);
  if (diagnostics.errors.length === 0) ordered(vertices, links, diagnostics);
  return own;
}

function obstacleAt(target: PlanStep | undefined, tables: ReadonlySet<string>): string | undefined {
  if (!target) return "is not in this flow";
  if (target.handler) return `belongs to "${target.handler}"`;
  if (target.kind === "source") return "is a source";
  if (tables.has(target.id)) return "leads only to a side input";
  if (target.kind === "control" && target.type === "join") return "waits for a copy of each record from every input";
}
