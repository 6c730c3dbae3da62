import { UsageError } from "../../util/errors.ts";
import { didYouMean } from "../../util/suggest.ts";
import { builtInRegistry } from "../../runtime/registry.ts";
import type { Input } from "../command.ts";
import type { STEPS } from "../declarations.ts";
import { printJson, stdout } from "../terminal.ts";
import { definitions, wrap } from "../wrap.ts";
import { describeAll, KIND_TITLES, presence, shortForm, type StepReference } from "./describe.ts";

export default async function steps({ type, json }: Input<typeof STEPS>): Promise<void> {
  const all = await describeAll(builtInRegistry());
  const chosen = type === undefined ? all : all.filter((step) => step.type === type);
  if (type !== undefined && chosen.length === 0) {
    const hint = didYouMean(type, all.map((step) => step.type)) || ` "sohara steps" lists them.`;
    throw new UsageError(`there is no step type "${type}".${hint}`);
  }
  if (json) printJson(chosen);
  else stdout.print(type === undefined ? list(all) : chosen.map(explain).join("\n\n\n"));
}

function list(steps: StepReference[]): string {
  const width = Math.max(...steps.map(({ type }) => type.length));
  const sections = [...Map.groupBy(steps, (step) => step.kind)].map(([kind, ofKind]) =>
    `${KIND_TITLES[kind]}:\n${definitions(ofKind.map(({ type, summary }) => [type, summary]), width)}`
  );
  return [...sections, `"sohara steps TYPE" gives a type's options and an example.`].join("\n\n");
}

/** Details are written for docs/steps.md, and a terminal follows no link. */
function withPlainLinks(markdown: string): string {
  return markdown.replace(/\[([^\]]+)\]\(([\w-]+\.md)[^)]*\)/g, "$1 (docs/$2)");
}

function explain(step: StepReference): string {
  const { kind, type, summary, details, example, options } = step;
  const entries = options.map((option) => {
    const facts = [option.type, presence(option)].filter(Boolean).join("; ");
    return [option.name, `${option.description} (${facts})`.trimStart()] as const;
  });
  return [
    wrap(`${type} (${kind}): ${summary}`),
    wrap(withPlainLinks(details ?? "")),
    shortForm(step).replaceAll("`", ""),
    entries.length > 0 && `Options:\n${definitions(entries)}`,
    `Example:\n${example.replace(/^/gm, "  ")}`,
  ].filter(Boolean).join("\n\n");
}
