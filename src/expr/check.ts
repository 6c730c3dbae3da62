import { mayBeThousands } from "../data/amount.ts";
import { twoNumbers } from "../data/compare.ts";
import { RecordError } from "../util/errors.ts";
import { didYouMean } from "../util/suggest.ts";
import { hintFor } from "./functions/hints.ts";
import { FUNCTIONS } from "./functions/mod.ts";
import { checkListUse, notOneValue } from "./lists.ts";
import { isWritten } from "./literals.ts";
import { type Names, parse } from "./parse.ts";
import { patternOf } from "./pattern.ts";
import { ExpressionError, literalValue, type Node } from "./syntax.ts";

export { splitTemplate, type TemplatePart } from "./placeholders.ts";
export { ExpressionError, type Names };

/** What an expression depends on. */
export interface ExpressionFacts {
  /** The environment variables that it names. */
  envNames: string[];
  /** Those among them that must be set: `${env:NAME}` with no default. */
  requiredEnvNames: string[];
  /** The keys of the step's state that it reads by name. */
  stateKeys: string[];
}

/** Throws an `ExpressionError` for the first fault that can be seen without a record. */
export function checkExpression(source: string, names: Names): ExpressionFacts {
  const env = new Set<string>(), requiredEnv = new Set<string>(), stateKeys: string[] = [];
  const visit = (node: Node) => {
    if (node.is === "matches") checkLiteral(node.operands[1], patternOf);
    else if (node.is === "or" && node.operands[0].is === "==" && isWritten(node.operands[1], source)) {
      throw new ExpressionError('a value after "or" is a condition of its own. Write x in [1, 2]', node.operands[1].at);
    } else if (node.is === "get" && node.operands[0].is === "state") {
      checkLiteral(node.operands[1], (key) => stateKeys.push(key));
    } else if (/^[<>]/.test(node.is)) {
      for (const operand of node.operands) if (isWritten(operand, source)) checkLiteral(operand, checkThreshold);
    } else if (node.is === "env") {
      env.add(node.name);
      if (node.fallback === undefined) requiredEnv.add(node.name);
    } else if (node.is === "call" && !names.ownFunctions?.includes(node.name)) {
      checkCall(node.name, node, names);
      if (node.name === "env") checkLiteral(node.operands[0], (name) => env.add(name));
      if (node.name === "var") checkLiteral(node.operands[0], (name) => checkVar(name, names));
    }
    node.operands.forEach(visit);
  };
  const root = parse(source, names);
  visit(root);
  if (!names.isPerItem) checkListUse(root);
  return { envNames: [...env], requiredEnvNames: [...requiredEnv], stateKeys };
}

/** Refuses a condition that has passed `checkExpression`, but gives all records one answer by mistake. */
export function checkCondition(source: string, names: Names): void {
  const root = parse(source, names), [left, right] = root.operands;
  if (root.is === "each") throw notOneValue(root);
  const isQuoted = (node: Node) =>
    isWritten(node, source) && /^(?!true$|false$)\p{L}/u.test(String(literalValue(node)));
  const comparesTwo = right && /^[<>=]/.test(root.is) && isQuoted(left) && isWritten(right, source);
  if (!isQuoted(root) && !comparesTwo) return;
  const fix = 'Write a field without quotes, or as $["unit price"]';
  throw new ExpressionError(`what stands in quotes is text, so this condition reads no field. ${fix}`, root.at);
}

function checkCall(name: string, { operands, at }: Node, { ownFunctions = [] }: Names): void {
  const builtIn = FUNCTIONS.get(name);
  if (!builtIn) {
    const hint = didYouMean(name, ownFunctions) || hintFor(name);
    throw new ExpressionError(`there is no function ${JSON.stringify(name)}.${hint}`, at);
  }
  const { fewest, most, signature, checks, arrowAt } = builtIn;
  if (operands.length < fewest || operands.length > most) {
    const wanted = fewest === most ? most : `${fewest} to ${most}`;
    const count = `${wanted} argument${wanted === 1 ? "" : "s"}`;
    throw new ExpressionError(`${signature} takes ${count}, but is given ${operands.length}`, at);
  }
  const literals = operands.map(literalValue);
  operands.forEach((operand, index) => {
    if (index === arrowAt && operand.is !== "arrow") {
      throw new ExpressionError(`${signature} needs an arrow here, such as i => i.qty > 1`, operand.at);
    }
    if (index !== arrowAt && operand.is === "arrow") {
      throw new ExpressionError(`${signature} takes no arrow here. To compare, write ">="`, operand.at);
    }
    checkLiteral(operand, (text) => checks?.[index]?.(text, literals));
  });
}

/** Not every cell shows its column's decimal mark, so the text can't be read by that. */
function checkThreshold(text: string): void {
  if (mayBeThousands(text)) throw twoNumbers(text);
}

function checkVar(name: string, { vars }: Names): void {
  if (vars.has(name)) return;
  const hint = didYouMean(name, vars.keys()) || ' Declare it under "vars"';
  throw new RecordError(`there is no var ${JSON.stringify(name)}.${hint}`);
}

/** Finds now what would otherwise fail every record. */
function checkLiteral(node: Node, check: (text: string) => unknown): void {
  const text = literalValue(node);
  try {
    if (typeof text === "string") check(text);
  } catch (error) {
    throw error instanceof RecordError ? new ExpressionError(error.message, node.at) : error;
  }
}
