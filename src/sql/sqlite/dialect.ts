import { type Dialect, tokenPattern } from "../dialect.ts";
import { quoted } from "../statement.ts";

export const sqlite: Dialect = {
  name: "SQLite",
  schemes: [],
  tokens: tokenPattern(/`[^`]*`/, /\[[^\]]*\]/, /\?\d*/, /[:$@][\p{L}\p{N}_]+/u),
  isPlaceholder: (token) => /^(\?|[:$@][^:])/.test(token),
  placeholder: (number) => `?${number}`,
  quote: quoted,
  pipelineDepth: 1,
  beginGroupCommit: "BEGIN IMMEDIATE",
  messages: { duplicateKey: /UNIQUE constraint/, noUniqueIndex: /ON CONFLICT/ },
  async open(path, access, placement) {
    if (placement === "inline") return new (await import("./database.ts")).SqliteDatabase(path, access);
    return new (await import("./threaded.ts")).ThreadedDatabase(path, access, placement === "sandbox");
  },
  openTable: async (path, name) => new (await import("./table.ts")).SqliteTable(path, name),
};
