import { isAbsolute, relative, resolve } from "pathe";
import { Document, Pair, Scalar as YamlScalar, YAMLMap, YAMLSeq } from "yaml";
import { schemeOf } from "../util/paths.ts";
import { STDIN, STDOUT } from "./edges.ts";
import { type Entry, isNull, mappingOf, type Node, nodeOf, type Scalar, spellingOf } from "./node.ts";
import type { Reading } from "./reading.ts";
import { holdsOptions } from "./short_form.ts";

/**
 * The text of a flow file in `folder`, for steps that were read in the working folder. It has what `--set`, `--from`
 * and `--to` said of them, but not which files were read and written.
 */
export function spellFlow(readings: ReadonlyMap<string, Reading>, folder: string): string {
  const all = [...readings.values()], paths = new Set(all.flatMap(({ paths }) => paths));
  const listed = all.filter(({ outline: { id, at } }) => at && !id.includes("/"));
  const [head, tail] = [STDIN, STDOUT].map((id) =>
    listed.some(({ outline }) => outline.id === id) ? [] : endOf(readings.get(id))
  );
  const steps = [...head, ...listed.map(withSideInputs).map(shortFormOf), ...tail];

  function withSideInputs(reading: Reading): Reading {
    const entries = Array.from(reading.written.entries, ([name, entry]) => {
      const { written } = readings.get(`${reading.outline.id}/${name}`) ?? {};
      return [name, written && written.entries.size > 1 ? { ...entry, node: written } : entry] as const;
    });
    return { ...reading, written: mappingOf(entries, undefined) };
  }

  function toYaml(node: Node, isInFlow: boolean): unknown {
    if (node.is === "scalar") return scalarOf(paths.has(node) ? movedPath(node, folder) : node);
    const collection = Object.assign(node.is === "list" ? new YAMLSeq() : new YAMLMap(), { flow: isInFlow });
    if (node.is === "list") collection.items = node.items.map((item) => toYaml(item, true));
    else collection.items = Array.from(node.entries, ([key, { node }]) => new Pair(key, toYaml(node, true)));
    return collection;
  }

  const options = { lineWidth: 0, nullStr: "", doubleQuotedMinMultiLineLength: Infinity };
  return new Document({ steps: steps.map((step) => toYaml(step, false)) }, { customTags: [SPELLING] }).toString(options)
    .replace(/: $/gm, ":");
}

/** A standard stream as a step, if it has options of its own. */
function endOf(reading: Reading | undefined): Node[] {
  if (!reading) return [];
  const { outline: { id }, stepType: { kind }, written, writtenCommon } = reading;
  if (written.entries.size + writtenCommon.entries.size === 2) return [];
  const given = (value: string): Entry => ({ keyAt: undefined, node: nodeOf(value) });
  return [shortFormOf({
    ...reading,
    written: mappingOf([...written.entries, ["path", given("-")]], undefined),
    writtenCommon: mappingOf([["id", given(id)], ["kind", given(kind)], ...writtenCommon.entries], undefined),
  })];
}

function shortFormOf({ stepType, written, writtenCommon }: Reading): Node {
  const { type, main } = stepType,
    common = [...writtenCommon.entries].filter(([key]) => !["type", "config"].includes(key));
  const options = new Map(written.entries), value = main === undefined ? undefined : options.get(main)?.node;
  const isMain = value && !(value.is === "mapping" && holdsOptions(value, stepType));
  const takesMapping = main === undefined || stepType.options[main].type.is !== "mapping" || value?.is === "mapping";
  let node = nodeOf(null);
  if (isMain) {
    node = value;
    options.delete(main!);
  } else if (takesMapping && options.size > 0) {
    node = written;
    options.clear();
  }
  const key: [string, Entry] = [type, { keyAt: undefined, node }];
  // A step of the type `state` may have the key `state` too.
  if (common.some(([name]) => name === type)) {
    return mappingOf([...writtenCommon.entries, ...written.entries], undefined);
  }
  return mappingOf([...common.filter(([name]) => name === "id"), key, ...options, ...common], undefined);
}

function movedPath(path: Scalar, folder: string): Scalar {
  const text = spellingOf(path);
  const isFixed = isAbsolute(text) || /^(-$|~\/|\$\{env:)/.test(text) || schemeOf(text);
  if (isFixed || folder === resolve(Deno.cwd())) return path;
  return { ...path, value: `${relative(folder, Deno.cwd())}/${text}`, spelling: undefined };
}

/** A number, a boolean or null, which is written as it was typed. */
class Spelling {
  constructor(readonly text: string) {}
}

const SPELLING = {
  tag: "tag:yaml.org,2002:spelling",
  default: true,
  identify: (value: unknown) => value instanceof Spelling,
  resolve: (text: string) => text,
  stringify: ({ value }: YamlScalar) => (value as Spelling).text,
};

function scalarOf(scalar: Scalar): YamlScalar {
  const { value, isPlain } = scalar;
  if (typeof value !== "string") {
    return new YamlScalar(new Spelling(isNull(scalar) ? scalar.spelling ?? "" : spellingOf(scalar)));
  }
  // Without quotes, the short form would read a name with a comma as a list.
  return Object.assign(
    new YamlScalar(value),
    (value.includes("\n") || !isPlain && value.includes(",")) && { type: YamlScalar.QUOTE_DOUBLE },
  );
}
