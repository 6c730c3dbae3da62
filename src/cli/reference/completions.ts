import { argumentsOf, type Command, type Completion, flagsOf, type Input, type Parameter } from "../command.ts";
import type { COMPLETIONS } from "../declarations.ts";
import { stdout } from "../terminal.ts";
import { shellWord } from "../text.ts";

export function completionsFor(commands: Command[]): (input: Input<typeof COMPLETIONS>) => void {
  return ({ shell }) => stdout.print({ bash, zsh, fish }[shell](commands).join("\n"));
}

function spellings(name: string, { short }: Parameter): string[] {
  return short ? [`--${name}`, `-${short}`] : [`--${name}`];
}

function bash(commands: Command[]): string[] {
  const offer = (completes: Completion = []) =>
    completes === "file" ? "offer=(-f)" : completes === "folder" ? "offer=(-d)" : `offer=(-W "${completes.join(" ")}")`;
  const cases = commands.flatMap((command) => [
    ...flagsOf(command).filter(([, flag]) => flag.placeholder).map(([name, flag]) =>
      `${spellings(name, flag).map((each) => `${command.name}:*:${each}:*`).join("|")}) ${offer(flag.completes)} ;;`
    ),
    `${command.name}:*:*:-*) ${offer(flagsOf(command).map(([name]) => `--${name}`))} ;;`,
    ...argumentsOf(command).map(([, { completes }], index, all) =>
      `${command.name}:${index === all.length - 1 ? "*" : index + 2}:*) ${offer(completes)} ;;`
    ),
  ]);
  return [
    "_sohara() {",
    '  local offer=(-W "") line',
    '  case "${COMP_WORDS[1]}:$COMP_CWORD:$3:$2" in',
    `    *:1:*) ${offer([...commands.map(({ name }) => name), "--help", "--version"])} ;;`,
    ...cases.map((line) => `    ${line}`),
    "  esac",
    "  COMPREPLY=()",
    '  while IFS= read -r line; do COMPREPLY+=("$line"); done < <(compgen "${offer[@]}" -- "$2")',
    "}",
    "complete -o filenames -F _sohara sohara",
  ];
}

function zsh(commands: Command[]): string[] {
  const value = ({ placeholder, completes = [] }: Parameter) =>
    `:${placeholder!.replaceAll(":", "\\:")}:` +
    (completes === "file" ? "_files" : completes === "folder" ? "_files -/" : `(${completes.join(" ")})`);
  const specs = (command: Command) => [
    ...flagsOf(command).flatMap(([name, flag]) =>
      spellings(name, flag).map((spelling) =>
        `${flag.isRepeated ? "*" : ""}${spelling}[${flag.help.replace(/[[\]:\\]/g, "\\$&")}]` +
        (flag.placeholder ? value(flag) : "")
      )
    ),
    ...argumentsOf(command).map(([, argument]) => (argument.isRepeated ? "*" : "") + value(argument)),
  ];
  return [
    "#compdef sohara",
    "_sohara() {",
    "  if (( CURRENT == 2 )); then",
    `    local -a names=(${commands.map(({ name, summary }) => shellWord(`${name}:${summary}`)).join(" ")})`,
    "    _describe command names",
    "    return",
    "  fi",
    "  shift words",
    "  (( CURRENT-- ))",
    "  case $words[1] in",
    ...commands.map((command) => `    ${command.name}) _arguments ${specs(command).map(shellWord).join(" ")} ;;`),
    "  esac",
    "}",
    'if [[ $funcstack[1] == _sohara ]]; then _sohara "$@"; else compdef _sohara sohara; fi',
  ];
}

function fish(commands: Command[]): string[] {
  const quote = (text: string) => `'${text.replace(/['\\]/g, "\\$&")}'`;
  const offer = (completes: Completion = []) =>
    completes === "file"
      ? "-F"
      : `-f -a '${completes === "folder" ? "(__fish_complete_directories)" : completes.join(" ")}'`;
  const lines = commands.flatMap((command) => {
    const within = `-n '__fish_seen_subcommand_from ${command.name}'`;
    return [
      `-n __fish_use_subcommand -a ${command.name} -d ${quote(command.summary)}`,
      ...argumentsOf(command).filter(([, each]) => each.completes).map(([, each]) =>
        `${within} ${offer(each.completes)}`
      ),
      ...flagsOf(command).map(([name, { short, help, placeholder, completes }]) =>
        `${within} -l ${name}${short ? ` -s ${short}` : ""} -d ${quote(help)}${
          placeholder ? ` -r ${offer(completes)}` : ""
        }`
      ),
    ];
  });
  return ["-f", ...lines].map((line) => `complete -c sohara ${line}`);
}
