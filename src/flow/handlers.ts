import { type Handler, HANDLERS } from "../contracts/plan.ts";
import { fromPlain } from "../data/value.ts";
import type { Assembler } from "./assemble.ts";
import type { FlowDocument } from "./document.ts";
import { child, itemsOf, type Mapping, mappingOf, type Node, nodeOf } from "./node.ts";
import { outlineNodes } from "./outline.ts";
import { type Level, readStep } from "./reading.ts";

// `on_success` and `on_failure` are lists of steps beside the flow's own, each behind a `queue` trigger of its name. A server
// adds to that topic in the commit that ends an event, so a handler has the guarantees of any other flow.

/** Adds the handlers that the document has to the assembler's graph. */
export async function addHandlers(flow: string, level: Level, assembler: Assembler, trail: string[]): Promise<void> {
  for (const handler of HANDLERS) {
    const steps = child(level.document.root, handler);
    if (itemsOf(steps).length === 0) continue;
    const taken = assembler.vertices.get(handler), before = new Set(assembler.vertices.keys());
    if (taken) {
      assembler.loader.diagnostics.error(taken.at, `the flow has "${handler}", so give this step another id`, handler);
      continue;
    }
    await addTrigger(handler, `${flow}.${handler}`, level, assembler);
    await addSteps(handler, steps!, level.document, assembler, trail);
    for (const [id, vertex] of assembler.vertices) if (!before.has(id)) vertex.step = { ...vertex.step, handler };
  }
}

async function addTrigger(id: Handler, topic: string, level: Level, assembler: Assembler): Promise<void> {
  const [outline] = await outlineNodes([literal({ id, type: "queue", topic })], [], level);
  assembler.vertices.set(id, assembler.add(readStep(outline, outline.candidates[0], level), level.document.vars));
}

/** A record that fails in a handler is a dead letter, since what it reports on is over and can't be failed any more. */
async function addSteps(handler: Handler, steps: Node, outer: FlowDocument, assembler: Assembler, trail: string[]) {
  const root = mappingOf([["steps", { keyAt: steps.at, node: steps }]], steps.at), end = `${handler}/(end)`;
  const { links, mainSources, level } = await assembler.addFlow(
    { ...outer, root },
    { head: handler, tail: end, isTailWanted: false },
    { prefix: `${handler}/`, policy: { onError: "continue" }, trail },
  );
  for (const { step, at } of mainSources) {
    const message = `"${handler}" gets its record from the flow, so it has no source. Give this step another "kind"`;
    assembler.loader.diagnostics.error(at, message, step.id);
  }
  if (links.to(end).length === 0) return;
  assembler.vertices.set(end, await assembler.readImplicit(end, "sink", literal({}), "noop", level));
}

function literal(options: object): Mapping {
  return nodeOf(fromPlain(options), { isLiteral: true }) as Mapping;
}
