import type { Links, Vertex } from "./graph.ts";
import type { Loader } from "./loader.ts";
import type { Reading } from "./reading.ts";

/**
 * A server matches a table that triggers feed within each event. So it matches nothing unless one of those triggers also
 * feeds the step's own input. A flow whose only triggers are sources may be meant for `run`, and is refused only by a server.
 */
export function refuseTriggeredTables(
  vertices: ReadonlyMap<string, Vertex>,
  readings: ReadonlyMap<string, Reading>,
  links: Links,
  { diagnostics, serving }: Loader,
): void {
  const triggers = [...vertices.keys()].filter((id) => vertices.get(id)!.step.trigger);
  const reached = new Map(triggers.map((id) => [id, links.reach([id], () => true)]));
  const mayBeForRun = !serving.isServed && triggers.every((id) => readings.get(id)?.stepType.asTrigger === "served");
  for (const { from: table, to: id } of links.all.filter(({ role }) => role === "side")) {
    const { step, at } = vertices.get(id)!, feeders = triggers.filter((trigger) => reached.get(trigger)!.has(table));
    if (feeders.length === 0 || !readings.get(id)?.stepType.matchesSide?.(step.options)) continue;
    const inputs = links.to(id).filter(({ role }) => role !== "side");
    if (inputs.some(({ from }) => feeders.some((trigger) => reached.get(trigger)!.has(from)))) continue;
    const message = `served, it would match nothing: "${feeders[0]}" is a trigger there, and its records are gone ` +
      "when their event ends. Write them to a `state` sink, and read that with a `lookup` in place of this step";
    diagnostics[mayBeForRun ? "warn" : "error"](at, message, id);
  }
}
