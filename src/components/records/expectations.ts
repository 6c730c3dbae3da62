import type { Batch } from "../../data/batch.ts";
import { DerivedColumn } from "../../data/column.ts";
import type { Scope } from "../../contracts/context.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { type Expression, opt } from "../../contracts/options.ts";
import type { Report } from "../../contracts/output.ts";
import type { Value } from "../../data/value.ts";
import { compile, Compiled, type Partition } from "../../expr/compile.ts";
import { needText } from "../../expr/convert.ts";
import { type FieldName, fieldOption, type Key, nameIn, readField } from "../../expr/field_name.ts";
import { patternOf } from "../../expr/pattern.ts";
import { reportingOn } from "../../expr/rows.ts";
import { type BinaryOperator, literal, type Node } from "../../expr/syntax.ts";

type Test = (field: Node, value: Node) => Node;

const binary = (is: BinaryOperator | "get"): Test => (field, value) => ({ is, at: 0, operands: [field, value] });
const not = (test: Test): Test => (field, value) => ({ is: "not", at: 0, operands: [test(field, value)] });
const isEmpty: Test = (field) =>
  binary("or")(binary("==")(field, literal(null, 0)), binary("==")(field, literal("", 0)));

/** Passes if the list exists and none of its items fails the test. */
const everyItem: Test = (list, test) => {
  const results: Node = { is: "each", at: 0, operands: [list, test] };
  return binary("and")(not(binary("=="))(list, literal(null, 0)), not(binary("in"))(literal(false, 0), results));
};

/** Each `op`, in words and as an expression. */
const OPS = {
  eq: ["to equal", binary("==")],
  neq: ["to differ from", not(binary("=="))],
  gt: ["to be above", binary(">")],
  gte: ["to be at least", binary(">=")],
  lt: ["to be below", binary("<")],
  lte: ["to be at most", binary("<=")],
  in: ["to be in", binary("in")],
  contains: ["to contain", (field, value) => binary("in")(value, field)],
  matches: ["to match", binary("matches")],
  is_null: ["to be empty", isEmpty],
  not_null: ["to have a value", not(isEmpty)],
  exists: ["to exist", (field) => field],
} satisfies Record<string, [string, Test]>;

type Op = keyof typeof OPS;
const OPS_WITHOUT_VALUE: Op[] = ["is_null", "not_null", "exists"];

interface Rule {
  field: FieldName;
  op: Op;
  value: Value | undefined;
  message: string | undefined;
}

export const ruleOption = opt.object({
  field: fieldOption(
    "The field to test. With `[*]` every item must pass, unless the rule is about the list as a whole.",
  ),
  op: opt.choice(Object.keys(OPS) as Op[], "The test. For `is_null` and `not_null`, empty text counts as null."),
  value: opt.value("What to compare the field with.").optional(),
  message: opt.text("What to say when the test fails.").optional(),
}).refine((rule): Rule => {
  const { op, value } = rule;
  if (OPS_WITHOUT_VALUE.includes(op) !== (value === undefined)) {
    throw new SoharaError(`op: ${op} ${value === undefined ? "needs a value" : "takes no value"}`);
  }
  if (op === "matches") patternOf(needText(value!));
  return rule;
});

export interface Expectation {
  partition(batch: Batch, report: Report): Partition;
  /** Says why a row of `batch` is unmatched. */
  explainer(batch: Batch, report: Report): (row: number) => RecordError;
}

export function compileExpectation(expected: Expression | Rule, scope: Scope): Expectation {
  if (!("source" in expected)) return compileRule(expected, scope);
  const condition = compile(expected, scope);
  return {
    partition: (batch, report) => condition.partition(batch, report),
    explainer(batch, report) {
      const describe = condition.describer(batch, report);
      return (row) => new RecordError(`expected ${describe(row)}`);
    },
  };
}

function compileRule({ field, op, value, message }: Rule, scope: Scope): Expectation {
  const [words, test] = OPS[op];
  const operand = value === undefined ? "" : ` ${show(value)}`;
  const read = binary("get")({ is: "record", at: 0, operands: [] }, literal(field.text, 0));
  const expected = literal(value ?? null, 0);
  const isAboutList = op === "contains" || ((op === "eq" || op === "neq") && Array.isArray(value));
  const isPerItem = field.keys.includes(null) && !isAboutList && op !== "exists";
  const node = isPerItem ? everyItem(read, test({ is: "item", at: 0, operands: [] }, expected)) : test(read, expected);
  const condition = new Compiled(node, `${field.text} ${op}${operand}`, scope);
  return {
    partition(batch, report) {
      const column = op === "exists" ? presence(batch, field) : readField(batch, field, report);
      const alone = batch.project(new Map([[field.text, column]]));
      const parts = condition.partition(alone, { ...reportingOn(batch, report), read() {} });
      return {
        ...parts,
        matched: batch.select(parts.matched.rows),
        unmatched: () => batch.select(parts.unmatched().rows),
      };
    },
    explainer(batch, report) {
      const column = op === "exists" ? undefined : readField(batch, field, report);
      return (row) => {
        const actual = column ? `, but it is ${show(column.value(row))}` : "";
        const found = `expected ${field.text} ${words}${operand}${actual}`;
        return new RecordError(message ? `${message} (${found})` : found);
      };
    },
  };
}

/** Whether each row has the field, even if its value is `null`. */
function presence(batch: Batch, name: FieldName): DerivedColumn {
  const { root = "", keys } = nameIn(batch, name);
  const top = batch.match(root), column = batch.column(top);
  return new DerivedColumn((row) => batch.shape(row).has(top) && (keys.length === 0 || has(column.value(row), keys)));
}

function has(whole: Value | undefined, [key, ...rest]: readonly Key[]): boolean {
  if (key === undefined) return whole !== undefined;
  if (typeof key === "string") return whole instanceof Map && has(whole.get(key), rest);
  return Array.isArray(whole) && (key === null ? whole.every((item) => has(item, rest)) : has(whole.at(key), rest));
}
