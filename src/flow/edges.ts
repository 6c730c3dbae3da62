import { type Expression, opt, type Option } from "../contracts/options.ts";
import type { Link } from "./graph.ts";
import { EDGE_KEYS, EDGE_PATH } from "./keys.ts";
import { child, itemsOf } from "./node.ts";
import { nameOf, type Reference } from "./option_checker.ts";
import type { SourceLocation } from "./problems.ts";
import { hiddenSourceId, type Level, namesFile, type Reading } from "./reading.ts";
import { suggestion } from "./scalars.ts";

/** The edges under the key `edges`. */
export function listedLinks(level: Level): Link[] {
  const { document, loader } = level;
  const listed = itemsOf(child(document.root, "edges"));
  if (listed[0]?.is === "scalar") {
    loader.diagnostics.error(listed[0].at, '"edges" is a list of edges, as in [[a, b], [b, c]] or [{from: a, to: b}]');
    return [];
  }
  return listed.flatMap((node) => {
    const form: Option<string[] | { when?: Expression }> = node.is === "mapping" ? opt.object(EDGE_KEYS) : EDGE_PATH;
    const { edge, references } = loader.checking(document, (checker) => {
      return { edge: checker.check(form, node, "edge"), references: checker.references };
    });
    const ends = references.map((reference) => ({ ...reference, id: knownId(reference, level) }));
    const named = (key: string) => ends.filter(({ option }) => option.startsWith(`edge.${key}`));
    const pairs = node.is === "mapping"
      ? named("from").flatMap((from) => named("to").map((to) => [from, to]))
      : ends.slice(1).map((to, i) => [ends[i], to]);
    const when = Array.isArray(edge) ? undefined : edge?.when;
    return pairs.flatMap(([from, to]) => link(from.id, to.id, "main", node.at).map((link) => ({ ...link, when })));
  });
}

/** The edges that a step names in its options, its `inputs` and its `errors_to`. */
export function namedLinks({ outline: { id }, references, commonReferences }: Reading, level: Level): Link[] {
  const fromOptions = references.flatMap((reference) => {
    const { at } = reference.node;
    if (reference.is === "flow") return [];
    if (reference.is === "target") return link(id, knownId(reference, level, id), "routed", at);
    return link(
      namesFile(reference, level) ? hiddenSourceId(id, reference) : knownId(reference, level, id),
      id,
      "side",
      at,
    );
  });
  return fromOptions.concat(commonReferences.flatMap((reference) => {
    const other = knownId(reference, level, id), { at } = reference.node;
    return reference.option === "errors_to" ? link(id, other, "error", at) : link(other, id, "main", at);
  }));
}

function link(from: string | undefined, to: string | undefined, role: Link["role"], at: SourceLocation): Link[] {
  return from === undefined || to === undefined ? [] : [{ from, to, role, at }];
}

export const STDIN = "stdin";
export const STDOUT = "stdout";

function knownId(reference: Reference, { prefix, outlines, loader }: Level, step?: string): string | undefined {
  const name = nameOf(reference);
  if (outlines.has(prefix + name) || (prefix === "" && (name === STDIN || name === STDOUT))) return prefix + name;
  const ids = Array.from(outlines.keys(), (id) => id.slice(prefix.length));
  loader.diagnostics.error(reference.node.at, `there is no step "${name}".${suggestion(name, ids, "steps")}`, step);
}

/**
 * Merges duplicate edges. A plain edge that repeats one named by an option only adds its condition, and two conditions
 * are joined with `or`. A step with no other input may keep both edges from one step, as in a self-join.
 */
export function distinctLinks(links: Link[]): Link[] {
  return [...Map.groupBy(links, ({ from, to }) => JSON.stringify([from, to])).values()].flatMap((same) => {
    const conditions = [...new Set(same.flatMap(({ when }) => when?.source ?? []))];
    const source = conditions.length > 1 ? conditions.map((condition) => `(${condition})`).join(" or ") : conditions[0];
    const [{ from, to }] = same, isFed = (link: Link) => link.to === to && link.from !== from && link.role !== "side";
    const isSelfJoin = same.some(({ role }) => role === "side") && !links.some(isFed);
    const special = same.filter(({ role }) => role !== "main" || isSelfJoin);
    const byRole = new Map((special.length > 0 ? special : same).toReversed().map((link) => [link.role, link]));
    return Array.from(byRole.values(), (link) => ({ ...link, when: source === undefined ? undefined : { source } }));
  });
}
