// Spells a scenario's flow as the files that a user would write.
import { type Part, PARTS, type Site, type Step, type Trigger } from "./parts/mod.ts";
import { type Flow, hasWorkers } from "./scenario.ts";
import { WATCHERS } from "./watchers.ts";
import { TRIGGER_TYPE } from "./workers.ts";

export interface FlowFile {
  name: string;
  triggers: Trigger[];
  steps: Step[];
  edges?: string[][];
  /** Further keys of the top level. */
  settings?: object;
}

export const MAIN = "main";
export const SUMMARIES = "summaries";
const HANDLERS = ["on_success", "on_failure"];
export const GUARD = { when: "n % 3 != 1", holds: ({ n }: { n: number }) => n % 3 !== 1 };

/** The step by which records enter a part. */
export function entryOf({ type, id }: Part, site: Site): string {
  return PARTS[type].steps(id, site)[0].id;
}

export function flowFilesOf(flow: Flow, site: Site): FlowFile[] {
  const guard = flow.isGuarded && { when: GUARD.when },
    timeout = flow.parts.some(({ type }) => type === "respond") && { timeout: "2s" };
  const files: FlowFile[] = [];
  let file: FlowFile, aside: Step[], needsEdges: boolean;

  const settings = { max_backlog: flow.maxBacklog, checkpoint: flow.checkpoint && { every: flow.checkpoint } };
  const begin = (name: string, triggers: Trigger[], steps: Step[]): string[] => {
    files.push(file = { name, triggers, steps: [], edges: [], settings });
    [aside, needsEdges] = [[], flow.hasEdges];
    return steps.reduce((from, step) => append(from, [step]), triggers.map(({ id }) => id));
  };
  const append = (from: string[], steps: Step[], edges = [steps.map(({ id }) => id)]): string[] => {
    file.steps.push(...steps);
    file.edges!.push(...from.map((id) => [id, steps[0].id]), ...edges.filter((path) => path.length > 1));
    return [steps.at(-1)!.id];
  };
  const end = () => {
    file.steps.push(...aside);
    if (!needsEdges) delete file.edges;
  };
  const lay = (parts: Part[], from: string[]) => {
    for (const { type: name, id, options, branch } of parts) {
      const type = PARTS[name],
        steps = type.steps(id, site).map((step) => step.id === id ? { ...step, ...options } : step);
      from = append(from, steps, type.edges?.(id));
      aside.push(...type.aside?.(id, site) ?? []);
      const errors = options?.errors_to;
      if (errors) aside.push({ id: errors, kind: "sink", type: "file", path: `out/${errors}/all.jsonl` });
      needsEdges ||= !!(type.edges || branch);
      if (branch) lay(branch, from);
      if (!type.link) continue;
      end();
      const { trigger, steps: first } = type.link(id);
      from = begin(`after-${id}`, trigger ? [trigger] : [], first);
    }
  };

  const triggers = [{ id: "hook", type: "http", ...guard, ...timeout }, { id: "manual", type: "manual", ...guard }];
  if (hasWorkers(flow)) triggers.push({ id: "worker", type: TRIGGER_TYPE, ...guard });
  const source = { id: "input", kind: "source", type: "file", path: flow.isZipped ? "input.zip" : "input.jsonl" };

  lay(flow.parts, flow.command === "serve" ? begin(MAIN, triggers, []) : begin(MAIN, [], [source]));
  end();
  if (flow.hasHandlers) {
    const handlers = HANDLERS.map((name) => [name, [{ file: `out/${SUMMARIES}/${name}.jsonl` }]]);
    files[0].settings = { ...settings, ...Object.fromEntries(handlers) };
  }
  return [...files, ...flow.watchers.map((name) => WATCHERS[name].file)];
}

export function yamlOf({ triggers, steps, edges, settings }: FlowFile): string {
  const list = (key: string, items: unknown[] = []) =>
    items.length === 0 ? [] : [`${key}:`, ...items.map((item) => `  - ${inline(item)}`)];
  const top = Object.entries(settings ?? {}).filter(([, value]) => value).map(([key, value]) =>
    `${key}: ${inline(value)}`
  );
  return [...top, ...list("triggers", triggers), ...list("steps", steps), ...list("edges", edges), ""].join("\n");
}

/** YAML on one line. */
export function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (typeof value !== "object") return /^[a-z][\w-]*$/.test(String(value)) ? String(value) : JSON.stringify(value);
  const entries = Object.entries(value!).filter(([, member]) => member !== undefined);
  return `{ ${entries.map(([key, member]) => `${key}: ${inline(member)}`).join(", ")} }`;
}
