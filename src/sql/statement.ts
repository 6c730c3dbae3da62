import { didYouMean } from "../util/suggest.ts";
import type { Value } from "../data/value.ts";
import type { Params } from "./database.ts";
import { DatabaseError } from "./errors.ts";

export type Dialect = "sqlite" | "postgres";

const COMMON = [/--[^\n]*/, /\/\*.*?\*\//, /'[^']*'/, /"[^"]*"/, /[\p{L}_][\p{L}\p{N}_$]*/u, /::/, /\S/];

/** Each match is one token, so that nothing inside a comment, a text or a quoted name is taken for a placeholder. */
const TOKENS: Record<Dialect, RegExp> = {
  sqlite: anyOf([/`[^`]*`/, /\[[^\]]*\]/, /\?\d*/, /[:$@][\p{L}\p{N}_]+/u, ...COMMON]),
  postgres: anyOf([
    /[Ee]'(?:[^'\\]|\\.|'')*'/,
    /(\$(?:[\p{L}_][\p{L}\p{N}_]*)?\$).*?\1/u,
    /\$\d+/,
    /:[\p{L}_][\p{L}\p{N}_]*/u,
    ...COMMON,
  ]),
};

function anyOf(patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"), "gsu");
}

function tokensOf(sql: string, dialect: Dialect): RegExpExecArray[] {
  return [...sql.matchAll(TOKENS[dialect])].filter(([token]) => !/^(--|\/\*)/.test(token));
}

/** One statement, with its placeholders as the driver wants them. */
export interface Statement {
  text: string;
  /** The values for the placeholders of `text`, in order. */
  valuesOf(params: Params): Value[];
}

/**
 * Lets `?`, `$1` and `:name` work on both databases. It also refuses what SQLite would pass over in silence: a
 * placeholder with no value, and a second statement. Only the length or the names of `params` count.
 */
export function parseStatement(sql: string, params: unknown[] | Map<string, unknown>, dialect: Dialect): Statement {
  const tokens = tokensOf(sql, dialect);
  checkSingle(tokens.map(([token]) => token));
  const isList = Array.isArray(params);
  const given: (string | number)[] = [...params.keys()];
  // In PostgreSQL, `?` is also an operator on JSON, and `:name` the end of a slice.
  const isMarkBound = isList && given.length > 0 && !tokens.some(([token]) => /^\$\d/.test(token));
  const isPlaceholder = (token: string, before = "") =>
    dialect === "sqlite" ? /^(\?|[:$@][^:])/.test(token) : /^\$\d/.test(token) || (token === "?" && isMarkBound) ||
      (!isList && /^:[^:]/.test(token) && !/\w/.test(before));

  const used = new Set<string | number>();
  let text = "", end = 0, marks = 0;
  for (const { 0: token, index } of tokens) {
    if (!isPlaceholder(token, sql[index - 1])) continue;
    const key = token === "?" ? marks++ : /^.\d+$/.test(token) ? Number(token.slice(1)) - 1 : token.slice(1);
    if (!given.includes(key)) throw unbound(token, key, params);
    used.add(key);
    text += sql.slice(end, index) + placeholder(dialect, [...used].indexOf(key));
    end = index + token.length;
  }
  if (isList && used.size < given.length) {
    throw mistake(
      `the query has a place for ${used.size} of the ${given.length} params; write $1, $2, … without quotes`,
    );
  }
  const keys = [...used];
  return {
    text: text + sql.slice(end),
    valuesOf: (params) => keys.map((key) => Array.isArray(params) ? params[key as number] : params.get(key as string)!),
  };
}

function placeholder(dialect: Dialect, index: number): string {
  return `${dialect === "sqlite" ? "?" : "$"}${index + 1}`;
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

/** The items after the `RETURNING` of a statement without its end, and the text before and behind them. */
export function splitReturning(sql: string): { before: string; items: string[]; behind: string } | undefined {
  const items: string[] = [];
  let depth = 0, first: number | undefined, start: number | undefined, end = 0;
  for (const { 0: token, index } of tokensOf(sql, "sqlite")) {
    if (token === "(" || token === ")") depth += token === "(" ? 1 : -1;
    if (first === undefined) {
      if (depth === 0 && /^returning$/i.test(token)) first = index + token.length;
    } else if (depth === 0 && /^(order|limit)$/i.test(token)) break;
    else if (depth === 0 && token === ",") {
      items.push(sql.slice(start, end));
      start = undefined;
    } else [start, end] = [start ?? index, index + token.length];
  }
  if (first === undefined) return undefined;
  return { before: sql.slice(0, first), items: [...items, sql.slice(start, end)], behind: sql.slice(end) };
}

/** Scripts can make up statements without end. */
const MAX_REMEMBERED = 200;

/** Remembers what a driver makes of each statement. */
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
