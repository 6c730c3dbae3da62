import type { Batch } from "../data/batch.ts";
import type { Scope } from "../contracts/context.ts";
import type { Template } from "../contracts/options.ts";
import type { Report } from "../contracts/output.ts";
import { joinTexts } from "./arithmetic.ts";
import { Compiled } from "./compile.ts";
import { asText } from "./convert.ts";
import { parse } from "./parse.ts";
import { literal, type Node } from "./syntax.ts";

export interface CompiledTemplate {
  /** The text, if no part of it reads the record. */
  constant?: string;
  /** The template as an expression: one that is exactly one `${…}` keeps the type of its value. Nothing is escaped. */
  typed: Compiled;
  /** The function throws a `RecordError` for a row that fails. */
  bind(batch: Batch, report: Report): (row: number) => string;
}

/** `escape` gets what each `${…}` gives and its index in `parts`, and not the text around it. `null` reads as nothing. */
export function compileTemplate(
  { parts }: Template,
  scope: Scope,
  escape: (text: string, index: number) => string = (text) => text,
): CompiledTemplate {
  const names = { vars: scope.vars, hasState: scope.state !== undefined, isInTemplate: true };
  const operands = parts.map((part) => typeof part === "string" ? literal(part, 0) : parse(part.source, names));
  const pieces = parts.map((part, i) =>
    typeof part === "string" ? part : new Compiled(operands[i], part.source, scope)
  );
  const whole: Node = operands.length === 1 ? operands[0] : { is: "text", at: 0, operands };
  const source = parts.map((part) => typeof part === "string" ? part : `\${${part.source}}`).join("");
  return {
    constant: parts.every((part) => typeof part === "string") ? source : undefined,
    typed: new Compiled(whole, source, scope),
    bind(batch, report) {
      const bound = pieces.map((piece) => typeof piece === "string" ? piece : piece.bind(batch, report));
      return (row) => {
        let text = "";
        for (let index = 0; index < bound.length; index++) {
          const piece = bound[index];
          text = joinTexts(text, typeof piece === "string" ? piece : escape(asText(piece(row)), index));
        }
        return text;
      };
    },
  };
}
