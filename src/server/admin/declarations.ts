import { UsageError } from "../../util/errors.ts";
import { opt, type Option } from "../../contracts/options.ts";
import type { TriggerType } from "../../contracts/trigger.ts";
import type { Fields, Value } from "../../data/value.ts";
import { parse } from "../../expr/parse.ts";
import { ExpressionError, type Node } from "../../expr/syntax.ts";
import { STEP_KEYS } from "../../flow/keys.ts";

/** Scripts can read files and the environment, and templates may have either in them. */
const FILE_ONLY = ["condition", "use"];

/**
 * Refuses a trigger that could read the server's environment, a var (which may be from there) or a file. Masking would
 * not do: a guard that tests a secret leaks it one character at a time. The flow's checker does the rest.
 */
export function refuseReadingBack(declaration: Fields, type: TriggerType | undefined): void {
  const config = declaration.get("config"), keys = opt.object({ ...type?.options, ...STEP_KEYS });
  for (const layer of config instanceof Map ? [declaration, config] : [declaration]) {
    const key = FILE_ONLY.find((key) => layer.has(key));
    if (key) throw refusal(`have "${key}"`);
    inspect(layer, keys);
  }
}

/** Without an `option`, the value is one that the checker takes as it is, or refuses. */
function inspect(value: Value, option: Option | undefined): void {
  const type = option?.type;
  if (typeof value === "string" && value.includes("${")) throw refusal("have a ${…}");
  if (type?.is === "either") return type.of.forEach((each) => inspect(value, each));
  if (type?.is === "list") return [value].flat().forEach((item) => inspect(item, type.of));
  const namesFile = type?.is === "path" || type?.is === "input" || type?.is === "flow";
  if (namesFile || (type?.is === "text" && type.isCode)) throw refusal("name a file or hold a script");
  if (type?.is === "expression" && typeof value === "string") inspectExpression(value);
  if (Array.isArray(value)) { for (const item of value) inspect(item, undefined); }
  if (!(value instanceof Map)) return;
  for (const [name, item] of value) {
    inspect(name, undefined);
    inspect(item, type?.is === "mapping" ? type.of : type?.is === "object" ? type.fields[name] : undefined);
  }
}

function inspectExpression(source: string): void {
  const visit = (node: Node) => {
    if (node.is === "call" && (node.name === "env" || node.name === "var")) throw refusal(`call ${node.name}()`);
    node.operands.forEach(visit);
  };
  try {
    visit(parse(source, { vars: new Map(), hasState: true }));
  } catch (error) {
    throw error instanceof ExpressionError ? new UsageError(`${error.message} (in ${JSON.stringify(source)})`) : error;
  }
}

function refusal(what: string): UsageError {
  return new UsageError(
    `a trigger that a worker registers or that is added over the API can't ${what}, which could read the server's environment or files; ` +
      "write the value out, or put the trigger in the flow's file",
  );
}
