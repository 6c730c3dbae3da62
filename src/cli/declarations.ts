import { namesOf, READABLE_FORMATS, WRITABLE_FORMATS } from "../formats/mod.ts";
import { DATA_FLAG, FLOW, FLOWS, JSON_FLAG, param, type Parameter, QUIET_FLAG, required, SET, VAR } from "./command.ts";

// These declarations load at every start, so they import nothing heavy.

export const INIT = {
  name: "init",
  summary: "Write a small working flow, with its data and a test",
  details: "Nothing is overwritten.",
  arguments: { folder: param.text("DIR", "Where to write; by default, here", { completes: "folder" }) },
  examples: ["init demo"],
};

export const RUN = {
  name: "run",
  summary: "Run a flow to the end of its input",
  details: "With `-e`, steps on the command line take the place of FLOW. A flow with no source reads the files " +
    "named after it, or else stdin. A flow with no sink writes to stdout: a table on a terminal, and otherwise JSON " +
    "Lines. Everything but data goes to stderr.",
  arguments: {
    flow: { ...FLOW, help: `${FLOW.help}, or give steps with -e`, replacedBy: "step" } as Parameter<string | undefined>,
    files: param.list("FILE", "Input for a flow with no source", { completes: "file" }),
  },
  flags: {
    step: param.list("STEP", "Run this step, such as 'filter: age >= 18', after those before it", { short: "e" }),
    save: param.text("FILE", "Write the steps of -e to a new flow file, and run that", { completes: "file" }),
    from: param.choice("FORMAT", namesOf(READABLE_FORMATS), "Read the input as"),
    to: param.choice("FORMAT", namesOf(WRITABLE_FORMATS), "Write the output as"),
    output: param.text("FILE", "Write to this file or templated path instead of stdout", {
      short: "o",
      completes: "file",
    }),
    var: VAR,
    set: SET,
    limit: param.integer("N", "Read only the first N records"),
    threads: param.integer("N", "Use at most N threads; by default, one for each core", 1),
    resume: param.toggle("Resume from the last checkpoint of a run that was stopped"),
    data: DATA_FLAG,
    verbose: param.toggle("End with a table of counts and time per step", { short: "v" }),
    quiet: QUIET_FLAG,
  },
  examples: [
    "run -e 'filter: age >= 18' -e 'sort: -age' people.csv",
    "run -e 'select: name, age' people.csv --save names.yaml",
    "run adults.yaml < people.csv",
    "run adults.yaml exports/*.csv.gz -o adults.csv",
    "run adults.yaml people.csv --limit 10 --to table",
    "run adults.yaml people.csv --var min_age=21 --set stdin.encoding=windows-1252",
  ],
};

const { step, from, to, output, set, limit, threads, data, verbose, quiet } = RUN.flags;

export const CONVERT = {
  name: "convert",
  summary: "Change the format of files",
  details: "The extensions tell the formats and the compression. Several files become one.",
  arguments: { files: param.list("FILE", "The input; by default, stdin", { completes: "file" }) },
  flags: { from, to, output, set, limit, threads, data, verbose, quiet },
  examples: [
    "convert people.csv -o people.parquet",
    "convert exports/*.jsonl.gz --to csv",
    "convert prices.parquet -o prices.csv --set stdout.delimiter=';' --set stdout.decimal=,",
  ],
};

export const DESCRIBE = {
  name: "describe",
  summary: "Show how files are read, and sum up each column",
  details: "Several files count as one. With `-e`, it describes what those steps give.",
  arguments: CONVERT.arguments,
  flags: { json: JSON_FLAG, step, from, set, limit, threads, quiet },
  examples: ["describe people.csv", "describe events.jsonl.gz -e flatten", "describe people.csv --json"],
};

export const CHECK = {
  name: "check",
  summary: "Find every mistake in flows without running them",
  arguments: { flows: FLOWS },
  flags: { var: VAR, set: SET },
  examples: ["check flow.yaml", "check flows/"],
};

export const TEST = {
  name: "test",
  summary: "Run the tests that flows declare",
  details: "Sinks and outside calls are replaced, so a test changes nothing and needs no secret.",
  arguments: { flows: FLOWS },
  flags: { var: VAR, only: param.text("TEXT", "Run only the tests whose name contains TEXT") },
  examples: ["test flow.yaml", "test flows/ --only refund"],
};

export const GRAPH = {
  name: "graph",
  summary: "Draw a flow",
  arguments: { flow: FLOW },
  flags: { format: param.choice("FORMAT", ["text", "mermaid", "dot"], "Draw as"), var: VAR },
  examples: ["graph flow.yaml", "graph flow.yaml --format dot | dot -Tsvg > flow.svg"],
};

export const STEPS = {
  name: "steps",
  summary: "List the step types, or explain one",
  arguments: { type: param.text("TYPE", "The type to explain") },
  flags: { json: JSON_FLAG },
  examples: ["steps", "steps aggregate"],
};

export const SCHEMA = {
  name: "schema",
  summary: "Print a JSON Schema of flow files, for editors",
  details: "Editors that use the YAML language server find it through a first line of " +
    "`# yaml-language-server: $schema=sohara.schema.json`.",
  examples: ["schema > sohara.schema.json"],
};

export const COMPLETIONS = {
  name: "completions",
  summary: "Print a completion script for a shell",
  arguments: { shell: required(param.choice("SHELL", ["bash", "zsh", "fish"], "Name one of")) },
  examples: [
    "completions bash > ~/.local/share/bash-completion/completions/sohara",
    'completions zsh > "${fpath[1]}/_sohara"',
    "completions fish > ~/.config/fish/completions/sohara.fish",
  ],
};
