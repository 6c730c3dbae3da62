// Binds values. MySQL converts between text, numbers and times freely, and mostly says nothing if that loses a part.

import driver from "mysql2";
import { toText } from "../../data/json_write.ts";
import { isNumeric } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { INTEGER, kindOf, LONG } from "../kinds.ts";
import { type Statement, tokensOf } from "../statement.ts";
import { mysql } from "./dialect.ts";
import type { Failure } from "./errors.ts";
import { inUtc } from "./literals.ts";

const { TypedParameter } = driver;

const BAD_VALUE = 1292;

/** What comes before a placeholder that must equal a column, with a space after each token. */
const AFTER_COLUMN = /[\p{L}\p{N}_$`] (= |< > |! = |< = > |in \( (\? , )*)$/u;

export interface Prepared extends Statement {
  /** For each placeholder, whether a condition asks if a column equals it. */
  isMatched: boolean[];
  /** Strict mode makes an error of a value that is cut short, and not just a warning. */
  isStrict: boolean;
}

export function prepare(statement: Statement): Prepared {
  const tokens = tokensOf(statement.text, mysql).map(([token]) => token.toLowerCase()), isMatched: boolean[] = [];
  let condition: string | undefined;
  tokens.forEach((token, index) => {
    if (token === "?") {
      isMatched.push(AFTER_COLUMN.test(condition ?? "") && !/^([-+*/%&|^]|div|mod)$/.test(tokens[index + 1]));
    }
    if (/^(where|on|and|or)$/.test(token)) condition = "";
    else if (/^(set|update|select)$/.test(token)) condition = undefined;
    else if (condition !== undefined) condition += `${token} `;
  });
  return { ...statement, isMatched, isStrict: /^(insert|replace|update)$/.test(tokens[0]) };
}

export function bind({ isMatched, isStrict }: Prepared, values: Value[], isMariaDb: boolean): unknown[] {
  return values.map((value, index) => {
    if (value === null) return value;
    const text = typeof value === "boolean" ? String(Number(value)) : toText(value);
    if (typeof value !== "boolean" && !isNumeric(value)) {
      // MariaDB would ignore the offset of a time, as it ignores a `Z`.
      const utc = isMariaDb && !isStrict && !text.endsWith("Z") && inUtc(text);
      return utc ? `${utc.replace(" ", "T")}Z` : text;
    }
    // Text takes the type of the column. A number would convert the column, and 0 would equal every word in it.
    if (isMatched[index]) return text;
    // Otherwise it has the type of the same literal. The driver would make a double of it.
    if (typeof value === "boolean" || kindOf(value) & (INTEGER | LONG)) return TypedParameter.LONGLONG(BigInt(text));
    return /e/i.test(text) ? Number(text) : TypedParameter.NEWDECIMAL(text);
  });
}

/** If the server wanted a time and refused an ISO 8601 one among the values, this spells that one in its way. */
export function withTimeRespelt(values: unknown[], { errno, message }: Failure): unknown[] | undefined {
  const refused = errno === BAD_VALUE &&
    values.find((value) => typeof value === "string" && inUtc(value) && message.includes(`'${value}'`));
  return refused ? values.map((value) => value === refused ? inUtc(refused as string) : value) : undefined;
}
