import { argumentsOf, type CommandGroup, type Declaration, flagsOf, type Parameter } from "./command.ts";
import { definitions, wrap } from "./wrap.ts";

export function overview(groups: readonly CommandGroup[]): string {
  const width = Math.max(...groups.flatMap(({ commands }) => commands.map(({ name }) => name.length)));
  return [
    "Sohara runs YAML flows over streams of records.",
    "Usage: sohara COMMAND [ARGUMENT…] [FLAG…]",
    ...groups.map(({ title, commands }) =>
      `${title}:\n${definitions(commands.map(({ name, summary }) => [name, summary]), width)}`
    ),
    `Start with "sohara init". "sohara COMMAND --help" explains a command; "sohara --version" prints the version.`,
  ].join("\n\n");
}

export function commandHelp(command: Declaration): string {
  const section = (title: string, body: string) => body && `${title}:\n${body}`;
  return [
    `${command.summary}.`,
    `Usage: ${usage(command)}`,
    wrap(command.details ?? ""),
    section("Arguments", definitions(argumentsOf(command).map(([, each]) => [each.placeholder!, each.help]))),
    section("Flags", definitions(flagsOf(command).map(([name, flag]) => [flagSpelling(name, flag), flagHelp(flag)]))),
    section("Examples", (command.examples ?? []).map((example) => `  sohara ${example}`).join("\n")),
  ].filter(Boolean).join("\n\n");
}

export function usage(command: Declaration): string {
  const words = argumentsOf(command).map(([, { placeholder, isRepeated, isRequired }]) => {
    const word = isRepeated ? `${placeholder}…` : placeholder;
    return isRequired ? word : `[${word}]`;
  });
  return ["sohara", command.name, ...words, ...command.flags ? ["[FLAG…]"] : []].join(" ");
}

export function flagSpelling(name: string, { short, placeholder }: Parameter): string {
  return `${short ? `-${short}, ` : ""}--${name}${placeholder ? ` ${placeholder}` : ""}`;
}

export function flagHelp({ help, isRepeated }: Parameter): string {
  return isRepeated ? `${help} (repeatable)` : help;
}
