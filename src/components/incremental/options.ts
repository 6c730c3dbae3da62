import { type Checked, type Expression, opt, type Template } from "../../contracts/options.ts";
import type { Fields, Value } from "../../data/value.ts";
import { parse } from "../../expr/parse.ts";
import { literalValue, type Node } from "../../expr/syntax.ts";
import { SoharaError } from "../../util/errors.ts";
import { pointOf } from "./point.ts";

/** The name under which `meta()` and an SQL parameter give the bookmark. */
export const BOOKMARK = "bookmark";

export interface Lookback {
  kind: "time" | "number";
  amount: number;
}

const lookback = (kind: Lookback["kind"]) => (amount: number): Lookback => ({ kind, amount });

/** A var that is not set leaves the option out. */
const unlessEmpty = (value: Value) => pointOf(value) && value;

/** The keys of `incremental` that every type of step has. */
export const incrementalFields = {
  field: opt.expression("A time, a number or a text that grows with each change, such as `updated_at`."),
  start: opt.value("The least value that the first sync reads.").refine(unlessEmpty).optional(),
  backfill: opt.value("Gives the rows from this value on once more. Set it with a var.").refine(unlessEmpty).optional(),
  lookback: opt.either(
    [opt.number("", { min: 0 }).refine(lookback("number")), opt.duration().refine(lookback("time"))],
    "How far behind the bookmark a row may still turn up, as a duration or a number.",
  ).optional(),
  id: opt.expression("Tells apart the rows that share a value. By default, all that a row holds does.").optional(),
  key: opt.template("Keeps a bookmark for each value, such as for each shop.").optional(),
};

export type Incremental = Checked<typeof incrementalFields>;

export const INCREMENTAL_SUMMARY = "Gives only the rows that are new since the last time. See [Syncing](syncing.md).";

export function keepsBookmark({ incremental }: { incremental?: Incremental }): boolean {
  return incremental !== undefined;
}

/** Records that ask for different rows would move one bookmark past each other's. */
export function checkTransform(
  { incremental, as }: { incremental?: Incremental; as?: string },
  request: (Template | Expression | undefined)[],
  vars: Fields,
): void {
  if (!incremental) return;
  if (as !== undefined) throw new SoharaError("`incremental` makes a record of each new row, so leave out `as`");
  const varying = request.find((each) => each && readsRecord(each, vars));
  if (!varying || incremental.key) return;
  throw new SoharaError(
    "the request depends on the record, so `incremental` needs a `key` that says which records share a bookmark: " +
      'a template such as "${shop}", or any word if all do',
  );
}

export function readsBookmark(given: Template | Expression, vars: Fields): boolean {
  return hasNode(given, vars, (node) => isMeta(node) && literalValue(node.operands[0]) === BOOKMARK);
}

function readsRecord(given: Template | Expression, vars: Fields): boolean {
  const reads = (node: Node) =>
    node.is === "record" || node.is === "state" || (isMeta(node) && literalValue(node.operands[0]) !== BOOKMARK);
  return hasNode(given, vars, reads);
}

function isMeta(node: Node): boolean {
  return node.is === "call" && node.name === "meta";
}

function hasNode(given: Template | Expression, vars: Fields, test: (node: Node) => boolean): boolean {
  const isInTemplate = "parts" in given, has = (node: Node): boolean => test(node) || node.operands.some(has);
  return (isInTemplate ? given.parts : [given]).some((part) =>
    typeof part !== "string" && has(parse(part.source, { vars, hasState: true, isInTemplate }))
  );
}
