// Writes the pages that derive from declarations. With --check it writes nothing, and fails if one is out of date.
import { type Command, flagsOf } from "../src/cli/command.ts";
import { COMMANDS, GROUPS } from "../src/cli/commands.ts";
import { flagHelp, flagSpelling, usage } from "../src/cli/help.ts";
import { describeAll, KIND_TITLES, presence, shortForm, type StepReference } from "../src/cli/reference/describe.ts";
import { builtInRegistry } from "../src/runtime/registry.ts";

/** A page is written by hand down to this line. */
const MARKER = "<!-- The rest of this page is written by `deno task docs`. -->";

function table(header: string[], rows: string[][]): string {
  if (rows.length === 0) return "";
  const line = (cells: string[]) =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|").replaceAll("\n", " ")).join(" | ")} |`;
  return [header, header.map(() => "---"), ...rows].map(line).join("\n");
}

function fence(language: string, text: string): string {
  return text && `\`\`\`${language}\n${text}\n\`\`\``;
}

function commandSections(): string[] {
  const index = COMMANDS.map(({ name, summary }) => [`[\`${name}\`](#${name})`, summary]);
  return [
    table(["Command", "Does"], index),
    ...GROUPS.flatMap(({ title, commands }) => [`## ${title}`, ...commands.flatMap(commandSection)]),
  ];
}

function commandSection(command: Command): string[] {
  const flags = flagsOf(command).filter(([name]) => command.flags?.[name]);
  return [
    `### ${command.name}`,
    `\`${usage(command)}\``,
    `${command.summary}. ${command.details ?? ""}`,
    table(["Flag", "Meaning"], flags.map(([name, flag]) => [`\`${flagSpelling(name, flag)}\``, flagHelp(flag)])),
    fence("sh", (command.examples ?? []).map((example) => `sohara ${example}`).join("\n")),
  ];
}

async function stepSections(): Promise<string[]> {
  const kinds = [...Map.groupBy(await describeAll(builtInRegistry()), (step) => step.kind)];
  const link = ({ kind, type }: StepReference) => `[\`${type}\`](#${type.replaceAll(":", "")}-${kind})`;
  return [
    ...kinds.map(([kind, steps]) => `**${KIND_TITLES[kind]}:** ${steps.map(link).join(", ")}`),
    ...kinds.flatMap(([kind, steps]) => [`## ${KIND_TITLES[kind]}`, ...steps.flatMap(stepSection)]),
  ];
}

function stepSection(step: StepReference): string[] {
  const { kind, type, summary, details = "", example, options } = step;
  const rows = options.map((option) => [
    `\`${option.name}\``,
    [option.type, presence(option)].filter(Boolean).join("; "),
    option.description,
  ]);
  return [
    `### ${type} (${kind})`,
    `${summary} ${shortForm(step)}.`,
    details,
    fence("yaml", example),
    table(["Option", "Takes", "Meaning"], rows),
  ];
}

async function formatted(markdown: string): Promise<string> {
  const args = ["fmt", "--ext=md", "-"];
  const formatter = new Deno.Command(Deno.execPath(), { args, stdin: "piped", stdout: "piped" }).spawn();
  const [output] = await Promise.all([formatter.output(), new Blob([markdown]).stream().pipeTo(formatter.stdin)]);
  if (!output.success) throw new Error("deno fmt failed");
  return new TextDecoder().decode(output.stdout);
}

const pages = { "docs/commands.md": commandSections(), "docs/steps.md": await stepSections() };

for (const [path, sections] of Object.entries(pages)) {
  const old = await Deno.readTextFile(path);
  const page = await formatted([old.split(MARKER)[0], MARKER, ...sections.filter(Boolean)].join("\n\n"));
  if (page === old) continue;
  if (Deno.args.includes("--check")) {
    console.error(`${path} is out of date; run: deno task docs`);
    Deno.exitCode = 1;
  } else {
    await Deno.writeTextFile(path, page);
  }
}
