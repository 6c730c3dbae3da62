import { type Expression, opt, type Option } from "../contracts/options.ts";
import type { Link } from "./graph.ts";
import { EDGE_KEYS, EDGE_PATH } from "./keys.ts";
import { child, itemsOf } from "./node.ts";
import { type Mention, nameOf } from "./option_checker.ts";
import type { Spot } from "./problems.ts";
import { hiddenSourceId, type Level, namesFile, type Reading } from "./reading.ts";
import { suggestion } from "./scalars.ts";

/** The edges under the key `edges`. */
export function listedLinks(level: Level): Link[] {
  const { document, loader } = level;
  const listed = itemsOf(child(document.root, "edges"));
  if (listed[0]?.is === "scalar") {
    loader.findings.error(listed[0].at, '"edges" is a list of edges, as in [[a, b], [b, c]] or [{from: a, to: b}]');
    return [];
  }
  return listed.flatMap((node) => {
    const form: Option<string[] | { when?: Expression }> = node.is === "mapping" ? opt.object(EDGE_KEYS) : EDGE_PATH;
    const { edge, mentions } = loader.checking(document, (checker) => {
      return { edge: checker.check(form, node, "edge"), mentions: checker.mentions };
    });
    const ends = mentions.map((mention) => ({ ...mention, id: knownId(mention, level) }));
    const named = (key: string) => ends.filter(({ option }) => option.startsWith(`edge.${key}`));
    const pairs = node.is === "mapping"
      ? named("from").flatMap((from) => named("to").map((to) => [from, to]))
      : ends.slice(1).map((to, i) => [ends[i], to]);
    const when = Array.isArray(edge) ? undefined : edge?.when;
    return pairs.flatMap(([from, to]) => link(from.id, to.id, "main", node.at).map((link) => ({ ...link, when })));
  });
}

/** The edges that a step names in its options, its `inputs` and its `errors_to`. */
export function namedLinks({ outline: { id }, mentions, commonMentions }: Reading, level: Level): Link[] {
  const fromOptions = mentions.flatMap((mention) => {
    const { at } = mention.node;
    if (mention.is === "flow") return [];
    if (mention.is === "target") return link(id, knownId(mention, level, id), "routed", at);
    return link(namesFile(mention, level) ? hiddenSourceId(id, mention) : knownId(mention, level, id), id, "side", at);
  });
  return fromOptions.concat(commonMentions.flatMap((mention) => {
    const other = knownId(mention, level, id), { at } = mention.node;
    return mention.option === "errors_to" ? link(id, other, "error", at) : link(other, id, "main", at);
  }));
}

function link(from: string | undefined, to: string | undefined, role: Link["role"], at: Spot): Link[] {
  return from === undefined || to === undefined ? [] : [{ from, to, role, at }];
}

export const STDIN = "stdin";
export const STDOUT = "stdout";

function knownId(mention: Mention, { prefix, outlines, loader }: Level, step?: string): string | undefined {
  const name = nameOf(mention);
  if (outlines.has(prefix + name) || (prefix === "" && (name === STDIN || name === STDOUT))) return prefix + name;
  const ids = Array.from(outlines.keys(), (id) => id.slice(prefix.length));
  loader.findings.error(mention.node.at, `there is no step "${name}".${suggestion(name, ids, "steps")}`, step);
}

/**
 * An edge named twice counts once. A plain edge that repeats one named by an option only adds its condition, and of
 * two conditions either will do. A step that nothing else feeds may read another both ways, as in a self-join.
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
