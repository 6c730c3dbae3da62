import { formatDuration } from "../../util/duration.ts";
import type { OptionFields, Template } from "../../contracts/options.ts";
import type { Plan, PlanEdge, PlanStep, StepKind } from "../../contracts/plan.ts";
import type { Registry } from "../../contracts/registry.ts";
import { masker } from "../../data/secrets.ts";
import { secretQueriesOf } from "../../flow/web_inputs.ts";
import { edgeLabel } from "../../flow/edge_label.ts";
import { truncate } from "../text.ts";

/** A plan as its drawings show it. Every text is one short line, with secrets masked. */
export interface Diagram {
  name: string;
  nodes: Node[];
  links: Link[];
}

export interface Node {
  id: string;
  kind: StepKind;
  type: string;
  /** The step's name, or else the gist of its options. */
  caption: string;
}

export interface Link extends Pick<PlanEdge, "from" | "to" | "role"> {
  /** Which records take this way, unless all do. */
  label: string;
}

const LONGEST_TEXT = 60;

export async function diagramOf(plan: Plan, registry: Registry): Promise<Diagram> {
  const mask = masker([...plan.env.values(), ...secretQueriesOf(plan.steps)]);
  const tidy = (text: string) =>
    truncate(mask(text).replaceAll(`${plan.folder}/`, "").replace(/\s+/g, " ").trim(), LONGEST_TEXT);
  const steps = new Map(plan.steps.map((step) => [step.id, step]));
  const nodes = await Promise.all(plan.steps.map(async (step) => {
    const { id, kind, type, name, when } = step;
    const { options, dataflow } = step.trigger
      ? { ...await registry.loadTrigger(type), dataflow: undefined }
      : await registry.get(kind, type)!.load();
    const caption = name ?? (dataflow === "route" ? "" : gist(step, options));
    return { id, kind, type, caption: tidy(when ? `${caption} (only if ${when.source})` : caption) };
  }));
  const links = plan.edges.map((edge) => {
    return { from: edge.from, to: edge.to, role: edge.role, label: tidy(edgeLabel(edge, steps)) };
  });
  return { name: plan.name, nodes, links };
}

/** A type declares its main option first, and gives it no default. */
function gist(step: PlanStep, options: OptionFields): string {
  for (const [name, { type, fallback }] of Object.entries(options)) {
    const value = step.options[name];
    if (fallback !== undefined || type.is === "input") continue;
    if (typeof value === "number" && type.is === "duration") return formatDuration(value);
    // A number that was written otherwise, such as a rate, would mean nothing to the reader.
    const text = typeof value === "number" && type.is !== "number" ? "" : brief(value);
    if (text) return text === "-" ? "" : text;
  }
  return "";
}

function brief(value: unknown): string {
  if (typeof value !== "object" || value === null) return String(value ?? "");
  if (value instanceof Map) return [...value.keys()].join(", ");
  if (Array.isArray(value)) return [...new Set(value.map(brief))].join(", ");
  if (!("parts" in value)) return brief(Object.values(value)[0]);
  return (value as Template).parts.map((part) => typeof part === "string" ? part : `\${${part.source}}`).join("");
}
