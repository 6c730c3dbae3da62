import type { Access, Database, Placement, Table } from "../contracts/database.ts";

/**
 * All that differs between kinds of database. Flows are checked with it, so it loads its driver only in `open` and
 * `openTable`. The database of a `Table` must take names in double quotes.
 */
export interface Dialect {
  name: string;
  /** The schemes of its URLs, the usual one first. The dialect with none opens the files that `path` names. */
  schemes: readonly string[];
  /** Shown to users as the form of its URLs. */
  exampleUrl?: string;
  /** Throws for a URL that no server could take. */
  checkUrl?(url: string): void;
  /** Matches one token of a statement at a time. See `tokenPattern`. */
  tokens: RegExp;
  isPlaceholder(token: string, context: PlaceholderContext): boolean;
  /** How the driver wants the placeholder with this number, counted from 1. Without this, each is a plain `?`. */
  placeholder?(number: number): string;
  /** A name as SQL, for use beside a query that users wrote. */
  quote(name: string): string;
  /** How many read-only queries are sent before the first result is awaited. */
  pipelineDepth: number;
  /** Where commits are costly: the statement that starts a transaction which the writes of many records share. */
  beginGroupCommit?: string;
  /** Where a rollback does not undo every statement: whether it undoes one that starts with this token. */
  canRollBack?(firstWord: string): boolean;
  /** Recognise the error messages to which a sink adds advice. */
  messages: { duplicateKey: RegExp; noUniqueIndex: RegExp };
  /** `location` is the URL or the path. */
  open(location: string, access: Access, placement: Placement): Promise<Database>;
  openTable(location: string, name: string): Promise<Table>;
}

export interface PlaceholderContext {
  /** The character before the token. */
  before: string;
  /** The params are a mapping. */
  usesNames: boolean;
  /** The params are a list, and the statement has no `$1`. */
  usesQuestionMarks: boolean;
}

const STANDARD_TOKENS = [/--[^\n]*/, /\/\*.*?\*\//, /'[^']*'/, /"[^"]*"/, /[\p{L}_][\p{L}\p{N}_$]*/u, /::/, /\S/];

/**
 * A dialect's own tokens, and then those of standard SQL. A comment, a string or a quoted name is one token, so that
 * nothing inside it is taken for a placeholder.
 */
export function tokenPattern(...own: RegExp[]): RegExp {
  return new RegExp([...own, ...STANDARD_TOKENS].map(({ source }) => source).join("|"), "gsu");
}
