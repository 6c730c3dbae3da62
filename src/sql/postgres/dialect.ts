import { type Dialect, tokenPattern } from "../dialect.ts";
import { quoted } from "../statement.ts";
import { checkUrl } from "./parameters.ts";

export const postgres: Dialect = {
  name: "PostgreSQL",
  schemes: ["postgres", "postgresql"],
  exampleUrl: "postgres://user:password@host:5432/name",
  checkUrl,
  tokens: tokenPattern(
    /[Ee]'(?:[^'\\]|\\.|'')*'/,
    /(\$(?:[\p{L}_][\p{L}\p{N}_]*)?\$).*?\1/u,
    /\$\d+/,
    /:[\p{L}_][\p{L}\p{N}_]*/u,
  ),
  // `?` is also an operator on JSON, and `:name` the end of a slice.
  isPlaceholder: (token, { before, usesNames, usesQuestionMarks }) =>
    /^\$\d/.test(token) || (usesQuestionMarks && token === "?") ||
    (usesNames && /^:[^:]/.test(token) && !/\w/.test(before)),
  placeholder: (number) => `$${number}`,
  quote: quoted,
  pipelineDepth: 64,
  messages: { duplicateKey: /duplicate key/, noUniqueIndex: /ON CONFLICT/ },
  open: async (url) => new (await import("./database.ts")).PostgresDatabase(url),
  openTable: async (url, name) => new (await import("./table.ts")).PostgresTable(url, name),
};
