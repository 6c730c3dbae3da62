import { fromPlain } from "../data/value.ts";
import type { Assembler } from "./assemble.ts";
import { FILE_TYPES } from "./shared_files.ts";
import { STDIN, STDOUT } from "./edges.ts";
import type { Link, Vertex } from "./graph.ts";
import { child, type Mapping, type Node, nodeOf, spellingOf } from "./node.ts";
import { type Level, readStep } from "./reading.ts";
import type { Wiring } from "./wiring.ts";

/** A step type, or one with its options. */
export type End = string | { type: string; [option: string]: unknown };

/** What the command line says about the two ends of a flow. Its paths start from the working folder. */
export interface StreamOptions {
  /** Files or globs to read in place of stdin. */
  files?: readonly string[];
  /** The formats of the input and the output. */
  from?: string;
  to?: string;
  /** A file to write in place of stdout. */
  output?: string;
  /** The format that its name stands for. */
  outputFormat?: string;
  /** Read at most this many records from each source that is not a side input. */
  limit?: number;
  /** The steps to use at the implicit ends, in place of `file` steps. */
  ends?: { stdin?: End; stdout?: End };
}

/**
 * Adds the implicit ends that the edges lead to, or else applies the command line to the flow's own. In a dry run,
 * the standard input stands in for the `triggers`.
 */
export async function addEnds(
  flow: Wiring & { level: Level },
  options: StreamOptions,
  assembler: Assembler,
  triggers: Vertex[] = [],
) {
  const { files = [], from, to, output, ends = {} } = options;
  const { level, links } = flow;
  const input = { path: files.length > 0 ? files : undefined, format: from };
  const result = { path: output, format: to };
  const sources = flow.mainSources.map(({ step }) => step.id);
  const add = async (id: string, kind: string, end: End, defaults: Mapping["entries"] = new Map()) => {
    const { type, ...written } = typeof end === "string" ? { type: end } : end;
    const given = argumentsOf(written), entries = new Map([...defaults, ...given.entries]);
    assembler.vertices.set(id, await assembler.readImplicit(id, kind, { ...given, entries }, type, level));
  };

  if (isImplicit(STDIN, "source", links.from(STDIN), flow)) {
    const defaults = ends.stdin ? undefined : await readOptionsOf(triggers, assembler);
    await add(STDIN, "source", ends.stdin ?? { type: "file", ...input, path: input.path ?? ["-"] }, defaults);
    if (!links.sideFeeders().has(STDIN)) sources.unshift(STDIN);
  } else {
    const flag = input.path ? "files on the command line are" : "--from is";
    applyToOwn(input, flow.mainSources, () => true, `${flag} for a flow with no source, or with one that is a file`);
  }
  if (isImplicit(STDOUT, "sink", links.to(STDOUT), flow)) {
    await add(STDOUT, "sink", ends.stdout ?? { type: "file", ...result, path: output ?? "-" });
  } else {
    const flag = output === undefined ? "--to" : "-o";
    const [own] = flow.mainSinks.flatMap(({ step }) => assembler.readings.get(step.id) ?? []).filter(({ written }) =>
      writesToStdout(written)
    );
    result.format ??= formatOverruling(own && child(own.written, "format"), options.outputFormat);
    applyToOwn(result, flow.mainSinks, writesToStdout, `${flag} is for a flow that writes to stdout`);
  }
  if (options.limit !== undefined) {
    for (const source of sources) {
      const id = `${source}/(limit)`;
      await add(id, "transform", { type: "limit", count: options.limit });
      const moved = assembler.links.map((link) =>
        link.from === source && link.role === "main" ? { ...link, from: id } : link
      );
      assembler.links = [...moved, { from: source, to: id, role: "main" }];
    }
  }

  function applyToOwn(given: object, own: Vertex[], fits: (written: Mapping) => boolean, rule: string): void {
    const overlay = argumentsOf(given);
    if (overlay.entries.size === 0) return;
    const readings = own.flatMap(({ step }) => assembler.readings.get(step.id) ?? []);
    const fitting = readings.filter(({ stepType, written }) => FILE_TYPES.includes(stepType.type) && fits(written));
    if (fitting.length === 1 && (readings.length === 1 || own[0].step.kind === "sink")) {
      const [{ outline, stepType }] = fitting;
      const reading = readStep(
        { ...outline, layers: [...outline.layers, { ...overlay, at: outline.at }] },
        stepType,
        level,
      );
      assembler.vertices.set(outline.id, assembler.add(reading, level.document.vars));
    } else if (own.length > 0) {
      const [key] = overlay.entries.keys();
      const example = readings.find(({ stepType }) => key in stepType.options)?.outline.id;
      const fix = example
        ? `To change one, use --set ${example}.${key}=…`
        : `Leave it out, or take the ${own[0].step.kind} out of the flow`;
      const ids = own.map(({ step }) => `"${step.id}"`).join(", ");
      level.loader.diagnostics.error(own[0].at, `${rule}, but this one has ${ids}. ${fix}`);
    }
  }
}

/** How the `file` triggers read their files, if all triggers are such and agree. */
async function readOptionsOf(triggers: Vertex[], { readings, loader }: Assembler): Promise<Mapping["entries"]> {
  if (triggers.length === 0) return new Map();
  // Every run loads this file, and a `node:` module would add some milliseconds to each.
  const { isDeepStrictEqual } = await import("node:util");
  const { options } = await loader.registry.get("source", "file")!.load();
  const isCommon = (key: string) =>
    triggers.every(({ step }) =>
      step.type === "file" && isDeepStrictEqual(step.options[key], triggers[0].step.options[key])
    );
  const written = readings.get(triggers[0].step.id)?.written.entries ?? [];
  return new Map([...written].filter(([key]) => key !== "path" && key in options && isCommon(key)));
}

function isImplicit(id: string, kind: string, links: readonly Link[], { vertices, level }: Wiring & { level: Level }) {
  const own = vertices.get(id);
  if (own && own.step.kind !== kind) {
    level.loader.diagnostics.error(own.at, `only a ${kind} can have the id "${id}"; give this step another`, id);
  }
  return !own && links.length > 0;
}

function argumentsOf(options: object): Mapping {
  return nodeOf(fromPlain(options), { isLiteral: true, isArgument: true }) as Mapping;
}

function writesToStdout(written: Mapping): boolean {
  const path = child(written, "path");
  return path === undefined || (path.is === "scalar" && spellingOf(path) === "-");
}

/** The format that the name of the output promises, if the flow's own is of quite another kind. */
function formatOverruling(own: Node | undefined, named: string | undefined): string | undefined {
  if (own?.is !== "scalar" || !named || named === "text") return undefined;
  const kindOf = (name: string) => name.replace("tsv", "csv").replace("jsonl", "json");
  return kindOf(named) === kindOf(spellingOf(own)) ? undefined : named;
}
