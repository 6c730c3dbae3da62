import type { Links, Vertex } from "./graph.ts";
import type { Diagnostics } from "./problems.ts";
import type { Reading } from "./reading.ts";

/** A call of `meta()` for something that only a message or a request has. */
const READS_MESSAGE = /\bmeta\(\s*(["'])(key|topic|partition|offset|tombstone|headers)(?:\.[^"']*)?\1\s*\)/;

/**
 * Reports what reads a message's metadata where every record was made by a step, and so has none. That is an error for a
 * `key` that reads nothing else, as the order of its messages would be lost.
 */
export function checkLostMetadata(
  vertices: ReadonlyMap<string, Vertex>,
  readings: ReadonlyMap<string, Reading>,
  links: Links,
  diagnostics: Diagnostics,
): void {
  const makers = [...vertices.keys()].filter((id) => makesRecords(readings.get(id)));
  const behind = (id: string) => links.from(id).filter(({ role }) => role !== "error").map(({ to }) => to);
  const starts = links.all.map(({ from }) => from).filter((id) => links.to(id).length === 0);
  const withMetadata = links.reach(
    makers.length > 0 ? starts : [],
    ({ from, role }) => role !== "side" && (role === "error" || !makers.includes(from)),
  );
  for (const maker of makers) {
    for (const id of links.reach(behind(maker), ({ role }) => role !== "side")) {
      const vertex = vertices.get(id);
      if (vertex && !withMetadata.has(id)) report(vertex, maker, diagnostics);
      // Each step is reported once, with the first of the steps that drop the metadata.
      withMetadata.add(id);
    }
  }
}

function report({ step, at }: Vertex, maker: string, diagnostics: Diagnostics): void {
  for (const [option, value] of Object.entries({ when: step.when, ...step.options })) {
    const sources = expressionsIn(value), [call] = sources.flatMap((source) => READS_MESSAGE.exec(source) ?? []);
    if (call === undefined) continue;
    const message = `${call} in "${option}" is always null, as "${maker}" makes new records, which have no metadata. ` +
      "Copy it into a field before that step, and read the field from its results";
    const readsNothingElse = !/\w/.test(sources.join().replace(call, ""));
    diagnostics[option === "key" && step.kind === "sink" && readsNothingElse ? "error" : "warn"](at, message, step.id);
  }
}

function makesRecords(reading: Reading | undefined): boolean {
  let isReplaced = false;
  reading?.stepType.traceKey?.(reading.options, { set() {}, replace: () => isReplaced = true });
  return isReplaced;
}

/** The text of each expression in a checked option. */
function expressionsIn(option: unknown): string[] {
  if (typeof option !== "object" || option === null) return [];
  if ("source" in option && typeof option.source === "string") return [option.source];
  return (option instanceof Map ? [...option.values()] : Object.values(option)).flatMap(expressionsIn);
}
