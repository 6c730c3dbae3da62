import type { Stored } from "../contracts/envelope.ts";
import { type Node, readsTablesOnly, syncsOf } from "../engine/node.ts";

/** Why a dead letter can't enter its step again, if there is a reason. `isServed` is true in a server. */
export function whyNoRedrive(letter: Stored, node: Node | undefined, isServed: boolean): string | undefined {
  const { step, raw } = letter;
  if (!node) {
    return `the flow no longer has a ${
      step === letter.provenance.source ? "trigger" : "step"
    } "${step}"; add it again, or drop the dead letter`;
  }
  // A broker does not give such a message again, so the letter has the only copy.
  if (node.inputs.length === 0 && raw !== undefined && !isServed && letter.provenance.metadata?.has("topic")) {
    return `it is a message that "${step}" could not read; mend the step's options, and retry it while the flow is served`;
  }
  if (node.inputs.length === 0 && !(node.step.trigger && raw === undefined)) {
    return `it ${raw === undefined ? "was refused" : "could not be read"} by "${step}"; fix the input and run it again`;
  }
  if (node.step.trigger && !isServed) {
    return `it stopped at the trigger "${step}", so retry it while the flow is served`;
  }
  return whyTooLate(letter, node);
}

/** A step further on may have given its result without the record, and would take it for a whole input. */
function whyTooLate({ isAwaited, provenance: { path, event } }: Stored, node: Node): string | undefined {
  const behind = [...descendantsOf(node)], [sync] = syncsOf(node);
  const advice = (again: string) =>
    sync
      ? `step "${sync.id}" gives a row only once, so have it read again with \`backfill\`, and keep the dead letter until it has arrived`
      : `${again}, then drop the dead letter`;
  const join = node.watchers.find(({ join }) => join.inputs.some(({ role }) => role === "origin"))?.join;
  if (join && !isAwaited) {
    return `step "${join.id}" no longer has the record's other copies; ${advice("send it again")}`;
  }
  const isRun = node.mode !== "serve", rerun = advice(`${isRun ? "run" : "reload"} the flow again`);
  const side = behind.flatMap(({ outputs }) => outputs).find(({ role }) => role === "side");
  if (side && (isRun || readsTablesOnly(node))) {
    return `it belongs to the table of step "${side.to.id}", which is only read whole; ${rerun}`;
  }
  // No step ever gets more than the rows of one sync, so the retried ones are as good as another.
  if (sync) return undefined;
  if (isRun) {
    const step = behind.find(({ needsWholeRun }) => needsWholeRun);
    return step && `step "${step.id}" needs all the records of a run, and that run is over; ${rerun}`;
  }
  const isPart = !!path?.length || event !== undefined;
  const step = isPart && !(isAwaited && node.holdsUpEvents) ? behind.find(({ gate }) => gate?.isActive) : undefined;
  return step && `step "${step.id}" has passed on its event without it; ${advice("send the event again")}`;
}

/** The steps that a record can reach without failing, and its own. */
function descendantsOf(node: Node): Set<Node> {
  const found = new Set([node]);
  for (const each of found) for (const { to, role } of each.outputs) if (role !== "error") found.add(to);
  return found;
}
