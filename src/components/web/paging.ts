import { SoharaError } from "../../util/errors.ts";
import { toText } from "../../data/json_write.ts";
import { type Checked, type Expression, opt } from "../../contracts/options.ts";
import type { Value } from "../../data/value.ts";
import type { Call } from "../../http/call.ts";

const MAX_PAGES = 10_000;

const pagingFields = {
  next: opt.expression("Gives the URL of the next page, and nothing after the last.").optional(),
  cursor: opt.expression("Gives the value of `param` for the next page, and nothing after the last.").optional(),
  count: opt.choice(["pages", "records"], "`param` is the page's number, or how many records came before it.")
    .optional(),
  param: opt.text("The parameter that selects a page: `cursor`, `page` or `offset` by default.").optional(),
  in: opt.choice(["query", "body"], "Where `param` goes.").default("query"),
  while: opt.expression("There is a next page only if this holds for the reply, as in `has_more`.").optional(),
  max_pages: opt.integer("More pages than this are an error.", { min: 1 }).default(MAX_PAGES),
};

/** Without `next`, `cursor` or `count`, the next page is the one in the `Link` header. */
export type Paging = Checked<typeof pagingFields>;

export const pagingOption = opt.either(
  [opt.choice(["link"]), opt.object(pagingFields), opt.expression().refine(notMapping)],
  "How to find the next page: `link` for the `Link` header, an expression that gives its URL, or a mapping.",
).refine((given): Paging => {
  if (typeof given === "string" || "source" in given) {
    const next = typeof given === "string" || given.source === "true" ? undefined : given;
    return { next, in: "query", max_pages: MAX_PAGES } as Paging;
  }
  if ([given.next, given.cursor, given.count].filter(Boolean).length > 1) {
    throw new SoharaError('give only one of "next", "cursor" and "count"');
  }
  if (given.param && !given.cursor && !given.count) {
    throw new SoharaError('"param" needs a "cursor", or "count: pages" or "count: records"');
  }
  return given;
}).optional();

/** Refuses a mapping with a misspelt key, which would otherwise be read as an object expression. */
function notMapping(expression: Expression): Expression {
  if (expression.source.startsWith("{")) throw new SoharaError("this is no URL");
  return expression;
}

/** The target of the link whose relation is `next`. */
export function nextLink(header: string | null): string | undefined {
  for (const [, target, parameters] of header?.matchAll(/<([^>]*)>((?:[^",]|"(?:[^"\\]|\\.)*")*)/g) ?? []) {
    const pairs = [...parameters.matchAll(/;\s*([\w*-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s;]*))/g)];
    const [, , quoted, bare] = pairs.find(([, name]) => name.toLowerCase() === "rel") ?? [];
    if ((quoted ?? bare)?.toLowerCase().split(/\s+/).includes("next")) return target;
  }
}

export function paramOf({ param, count }: Partial<Paging>): string {
  return param ?? (count === "pages" ? "page" : count === "records" ? "offset" : "cursor");
}

/** The next call when pages or offsets are counted. `records` is how many the last page had. */
export function counted(call: Call, paging: Paging, records: number): Call {
  const name = paramOf(paging), isByPage = paging.count === "pages";
  const given = paging.in === "query"
    ? call.url.searchParams.get(name)
    : call.body instanceof Map && call.body.get(name);
  const current = parseInt(String(given));
  return withParam(call, paging, (Number.isNaN(current) ? Number(isByPage) : current) + (isByPage ? 1 : records));
}

export function withParam(call: Call, paging: Partial<Paging>, value: Value): Call {
  const name = paramOf(paging);
  if (paging.in === "body") {
    return { ...call, body: new Map(call.body instanceof Map ? call.body : []).set(name, value) };
  }
  // `searchParams.set` would encode the other parameters again, which breaks a signed URL.
  const url = new URL(call.url);
  const others = url.search.slice(1).split("&").filter((pair) => pair && !new URLSearchParams(pair).has(name));
  url.search = [...others, [name, toText(value).toWellFormed()].map(encodeURIComponent).join("=")].join("&");
  return { ...call, url };
}
