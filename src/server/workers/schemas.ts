import type { Ajv, ErrorObject, Options, ValidateFunction } from "ajv";
import { toJson } from "../../data/json_write.ts";
import type { Fields, Value } from "../../data/value.ts";
import { patternOf } from "../../expr/pattern.ts";
import { messageOf, RecordError, SoharaError } from "../../util/errors.ts";
import { matchWithin } from "../../util/timed_match.ts";

export interface WorkerSchema {
  /** As it was given. */
  source: Record<string, unknown> | boolean;
  /** For each value, what is wrong with it, if anything. Numbers are compared as doubles. */
  problemsOf(values: readonly Value[]): (string | undefined)[];
  problemsOfJson(texts: readonly string[]): (string | undefined)[];
}

const LONGEST_SCHEMA = 64 * 1024;
/** The milliseconds for compiling a schema, and for checking one list of values. */
const TIME_LIMIT = 2000;
/** Without these keywords, the time of a check is bounded by the sizes of the schema and the value. */
const UNBOUNDED_KEYWORDS = /"(?:\$ref|\$dynamicRef|\$recursiveRef|uniqueItems)":/;

/** Nothing loads schemas, so a `$ref` can only lead within the schema. */
const OPTIONS: Options = {
  strict: false,
  logger: false,
  validateFormats: false,
  ownProperties: true,
  inlineRefs: false,
  code: { regExp: Object.assign(boundedRegExp, { code: "boundedRegExp" }) },
};

const DIALECTS = {
  "draft-07": async () => (await import("ajv")).Ajv,
  "2019-09": async () => (await import("ajv/dist/2019.js")).Ajv2019,
  "2020-12": async () => (await import("ajv/dist/2020.js")).Ajv2020,
};

/** By dialect. These only check schemas, and each schema is compiled by an instance of its own, which goes with it. */
const checkers = new Map<string, Ajv>();

/** Compiles a JSON Schema that can't be trusted. It throws a `SoharaError` that opens with `label`. */
export async function compileWorkerSchema(schema: Fields | boolean, label = "the schema"): Promise<WorkerSchema> {
  const text = toJson(schema), refuse = (problem: string) => new SoharaError(`${label} ${problem}`);
  if (text.length > LONGEST_SCHEMA) throw refuse(`is larger than ${LONGEST_SCHEMA / 1024} KiB`);
  const source = JSON.parse(text), dialect = dialectOf(source), Compiler = await DIALECTS[dialect]();
  // With `$async`, the result would be a promise, which passes for true.
  const own = typeof source === "boolean" ? source : { ...source, $schema: undefined, $async: undefined };
  const checker = checkers.getOrInsertComputed(dialect, () => new Compiler({ ...OPTIONS, code: {} }));
  if (!checker.validateSchema(own)) throw refuse(`is no JSON Schema: ${problemIn(checker.errors![0])}`);
  let validate: ValidateFunction | undefined;
  try {
    validate = matchWithin(
      TIME_LIMIT,
      () => new Compiler({ ...OPTIONS, meta: false, validateSchema: false }).compile(own),
    );
  } catch (error) {
    const { missingRef } = error as { missingRef?: string };
    throw refuse(
      missingRef ? `refers to "${missingRef}", which is no part of it` : `is not valid: ${messageOf(error)}`,
    );
  }
  if (!validate) throw refuse("is too intricate to compile");
  const isTimed = UNBOUNDED_KEYWORDS.test(text);
  const problemsOfJson = (texts: readonly string[]) => problemsOf(texts, validate, isTimed);
  return { source, problemsOfJson, problemsOf: (values) => problemsOfJson(values.map(toJson)) };
}

function dialectOf({ $schema = "", items }: { $schema?: unknown; items?: unknown }): keyof typeof DIALECTS {
  if (String($schema).includes("2019-09")) return "2019-09";
  return String($schema).includes("draft-0") || Array.isArray(items) ? "draft-07" : "2020-12";
}

function problemsOf(texts: readonly string[], validate: ValidateFunction, isTimed: boolean): (string | undefined)[] {
  const plain = texts.map((text) => JSON.parse(text)), problems: (string | undefined)[] = [];
  const checkAll = () => {
    for (const value of plain) problems.push(problemOf(value, validate));
  };
  if (isTimed) matchWithin(TIME_LIMIT, checkAll);
  else checkAll();
  while (problems.length < texts.length) problems.push("checking it takes too long; simplify the schema");
  return problems;
}

function problemOf(value: unknown, validate: ValidateFunction): string | undefined {
  try {
    return validate(value) ? undefined : problemIn(validate.errors!.at(-1)!);
  } catch (error) {
    if (error instanceof RangeError) return "the schema refers to itself without end";
    if (error instanceof RecordError) return error.message;
    throw error;
  }
}

function problemIn({ instancePath, message, params }: ErrorObject): string {
  const place = instancePath ? `"${instancePath.slice(1).replaceAll("/", ".")}"` : "it";
  const named = params.additionalProperty ?? params.unevaluatedProperty ?? params.allowedValues;
  return `${place} ${message}${named === undefined ? "" : ` (${JSON.stringify(named)})`}`;
}

/** Ajv tells patterns apart by their `toString`. */
function boundedRegExp(source: string): { test(text: string): boolean; toString(): string } {
  const pattern = patternOf(source);
  return { test: (text) => pattern.test(text), toString: () => source };
}
