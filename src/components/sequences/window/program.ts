// Takes the calls out of a window's expressions. What is left of an expression is an ordinary one, which reads the
// result of each call as a field named as the call is spelt.

import type { Expression } from "../../../contracts/options.ts";
import type { Fields } from "../../../data/value.ts";
import type { FieldName } from "../../../expr/field_name.ts";
import { parse } from "../../../expr/parse.ts";
import { fieldPath, literal, type Node } from "../../../expr/syntax.ts";
import { SoharaError } from "../../../util/errors.ts";
import { looseName } from "../../../util/suggest.ts";
import { isWindowCall, readCall, type WindowCall } from "./calls.ts";

export interface Formula {
  node: Node;
  source: string;
  /** The titles of the calls that it reads. */
  calls: string[];
}

/** Calls that need none of each other's results, and the fields that can be set once those are known. */
export interface Phase {
  /** By the names that the calls know them by. */
  arguments: Map<string, Formula>;
  calls: WindowCall[];
  assignments: { target: FieldName; formula: Formula }[];
}

/** The field under which a formula with calls finds the record as it is without their results. */
export const WHOLE_RECORD = "$ ";

/** It throws a `SoharaError` for a call that is wrong. */
export function phasesOf(written: readonly { target: FieldName; value: Expression }[], vars: Fields): Phase[] {
  const builder = new PhaseBuilder();
  for (const { target, value: { source } } of written) {
    builder.assign(target, builder.formulaOf(parse(source, { vars, hasState: false }), source));
  }
  return builder.phases;
}

class PhaseBuilder {
  readonly phases: Phase[] = [{ arguments: new Map(), calls: [], assignments: [] }];
  /** The names of the arguments that are just a field, by their path. Reducers of one argument share their reading. */
  readonly #fieldNames = new Map<string, string>();
  #nameCount = 0;

  get #last(): Phase {
    return this.phases.at(-1)!;
  }

  assign(target: FieldName, formula: Formula): void {
    this.#last.assignments.push({ target, formula });
  }

  formulaOf(root: Node, source: string): Formula {
    const calls: string[] = [], hasCalls = some(root, isWindowCall);
    const rewrite = (node: Node): Node => {
      if (fieldPath(node)?.length) return node;
      if (node.is === "record" && hasCalls) return field(WHOLE_RECORD, node.at);
      if (!isWindowCall(node)) return { ...node, operands: node.operands.map(rewrite) };
      calls.push(this.#addCall(node, source));
      return field(calls.at(-1)!, node.at);
    };
    return { node: rewrite(root), source, calls };
  }

  #addCall(node: Node & { is: "call" }, source: string): string {
    const title = callAt(source, node.at), own = new Map<string, Formula>();
    const argument = (operand: Node) => {
      const name = this.#nameOf(operand);
      own.set(name, this.formulaOf(operand, source));
      return name;
    };
    const call = explained(title, () => readCall(node, { title, argument }));
    if (own.values().some((formula) => this.#readsLast(formula))) {
      this.phases.push({ arguments: new Map(), calls: [], assignments: [] });
    }
    if (this.#last.calls.some((earlier) => earlier.title === title)) return title;
    this.#last.calls.push(call);
    for (const [name, formula] of own) this.#last.arguments.set(name, formula);
    return title;
  }

  #nameOf(operand: Node): string {
    const path = fieldPath(operand), make = () => `value${this.#nameCount++}`;
    return path ? this.#fieldNames.getOrInsertComputed(JSON.stringify(path), make) : make();
  }

  /** Whether it needs a result of the last phase, or a field that this sets. */
  #readsLast({ node, calls: read }: Formula): boolean {
    const { calls, assignments } = this.#last;
    const isSet = (name: string) =>
      assignments.some(({ target: { root, text } }) => [root!, text].map(looseName).includes(looseName(name)));
    const reads = (node: Node): boolean => {
      const path = fieldPath(node);
      if (!path) return node.operands.some(reads);
      return path[0] === undefined || path[0] === WHOLE_RECORD ? assignments.length > 0 : isSet(path[0]);
    };
    return calls.some(({ title }) => read.includes(title)) || reads(node);
  }
}

class CallError extends SoharaError {}

/** Names the innermost call that is at fault. */
function explained<T>(title: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof SoharaError) || error instanceof CallError) throw error;
    throw new CallError(`in \`${title}\`: ${error.message}`);
  }
}

function some(node: Node, test: (node: Node) => boolean): boolean {
  return test(node) || node.operands.some((operand) => some(operand, test));
}

function field(name: string, at: number): Node {
  return { is: "get", at, operands: [{ is: "record", at, operands: [] }, literal(name, at)] };
}

/** The text of the call that begins at `start`. */
function callAt(source: string, start: number): string {
  let depth = 0;
  for (const { 0: token, index } of source.slice(start).matchAll(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[()]/gs)) {
    if (token === "(") depth++;
    else if (token === ")" && --depth === 0) return source.slice(start, start + index + 1);
  }
  return source.slice(start);
}
