import type { Params } from "../contracts/database.ts";
import { didYouMean } from "../util/suggest.ts";
import type { Value } from "../data/value.ts";
import type { Dialect } from "./dialect.ts";
import { DatabaseError } from "./errors.ts";

/** The tokens of a statement, without its comments. */
export function tokensOf(sql: string, dialect: Dialect): RegExpExecArray[] {
  return [...sql.matchAll(dialect.tokens)].filter(([token]) => !/^(--|\/\*|#.)/.test(token));
}

/** One statement, with its placeholders as the driver wants them. */
export interface Statement {
  text: string;
  /** The values for the placeholders of `text`, in order. */
  valuesOf(params: Params): Value[];
}

/**
 * Lets `?`, `$1` and `:name` work on every database. It also refuses what SQLite would silently ignore: a
 * placeholder with no value, and a second statement. Only the length or the names of `params` count.
 */
export function parseStatement(sql: string, params: unknown[] | Map<string, unknown>, dialect: Dialect): Statement {
  const tokens = tokensOf(sql, dialect);
  checkSingle(tokens.map(([token]) => token));
  const isList = Array.isArray(params);
  const given: (string | number)[] = [...params.keys()];
  const usesQuestionMarks = isList && given.length > 0 && !tokens.some(([token]) => /^\$\d/.test(token));

  const keys: (string | number)[] = [];
  let text = "", end = 0, position = 0;
  for (const { 0: token, index } of tokens) {
    if (!dialect.isPlaceholder(token, { before: sql[index - 1] ?? "", usesNames: !isList, usesQuestionMarks })) {
      continue;
    }
    const key = token === "?" ? position++ : /^.\d+$/.test(token) ? Number(token.slice(1)) - 1 : token.slice(1);
    if (!given.includes(key)) throw unbound(token, key, params);
    if (!dialect.placeholder || !keys.includes(key)) keys.push(key);
    text += sql.slice(end, index) + (dialect.placeholder?.(keys.indexOf(key) + 1) ?? "?");
    end = index + token.length;
  }
  const used = new Set(keys);
  if (isList && used.size < given.length) {
    throw mistake(
      `the query has a place for ${used.size} of the ${given.length} params; write $1, $2, … without quotes`,
    );
  }
  return {
    text: text + sql.slice(end),
    valuesOf: (params) => keys.map((key) => Array.isArray(params) ? params[key as number] : params.get(key as string)!),
  };
}

function checkSingle(tokens: string[]): void {
  const last = tokens.findLastIndex((token) => token !== ";");
  if (last < 0) throw mistake("the query is empty");
  // The body of a trigger has semicolons of its own.
  const hasBody = /^create$/i.test(tokens[0]) && /^end$/i.test(tokens[last]);
  if (!hasBody && tokens.slice(0, last).includes(";")) throw mistake("a query is one statement; run each by itself");
}

function unbound(token: string, key: string | number, params: unknown[] | Map<string, unknown>): DatabaseError {
  const fix = typeof key === "number"
    ? `Give \`params\` as a list of at least ${key + 1}`
    : `Give it in \`params\`, as { ${key}: … }.${Array.isArray(params) ? "" : didYouMean(key, params.keys())}`;
  return mistake(`there is no value for ${token === "?" ? `"?" number ${Number(key) + 1}` : token}. ${fix}`);
}

function mistake(message: string): DatabaseError {
  return new DatabaseError(message, "statement");
}

/** Whether the statement, by its words, changes nothing. */
export function onlyReads(sql: string, dialect: Dialect): boolean {
  const words = tokensOf(sql, dialect).map(([token]) => token.toLowerCase());
  return ["select", "with", "values", "table"].includes(words[0]) &&
    !words.some((word) => ["into", "update", "delete"].includes(word));
}

/** Whether a statement that writes changes only rows, and so does the same inside a transaction. */
export function changesRows(sql: string, dialect: Dialect): boolean {
  return /^(insert|update|delete|replace|with)$/i.test(tokensOf(sql, dialect)[0][0]);
}

/** The statement without the semicolons and comments after it, so that it can stand inside another. */
export function withoutEnd(sql: string, dialect: Dialect): string {
  const last = tokensOf(sql, dialect).findLast(([token]) => token !== ";")!;
  return sql.slice(0, last.index + last[0].length);
}

/** Scripts can build any number of different statements. */
const MAX_REMEMBERED = 200;

/** A cache of prepared statements. */
export class Statements<T> {
  readonly #known = new Map<string, T>();

  constructor(readonly dialect: Dialect, readonly prepare: (statement: Statement) => T) {}

  get(sql: string, params: Params): T {
    const key = `${Array.isArray(params) ? params.length : [...params.keys()]}\0${sql}`;
    let prepared = this.#known.get(key);
    if (prepared === undefined) {
      if (this.#known.size >= MAX_REMEMBERED) this.#known.clear();
      this.#known.set(key, prepared = this.prepare(parseStatement(sql, params, this.dialect)));
    }
    return prepared;
  }
}

/** A name as SQL, whatever it holds. */
export function quoted(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}
