import { type Dialect, tokenPattern } from "../dialect.ts";
import { parseUrl } from "./url.ts";

export const mysql: Dialect = {
  name: "MySQL",
  schemes: ["mysql", "mariadb"],
  exampleUrl: "mysql://user:password@host:3306/name",
  checkUrl: parseUrl,
  tokens: tokenPattern(
    /'(?:[^'\\]|\\.)*'/,
    /"(?:[^"\\]|\\.)*"/,
    /`[^`]*`/,
    /#[^\n]*/,
    // Two dashes start a comment only before a space.
    /-(?=-\S)/,
    /\$\d+/,
    /:[\p{L}_][\p{L}\p{N}_]*/u,
  ),
  isPlaceholder: (token, { before }) => /^(\?|\$\d)/.test(token) || (/^:[^:]/.test(token) && !/\w/.test(before)),
  quote: (name) => `\`${name.replaceAll("`", "``")}\``,
  pipelineDepth: 1,
  // Most other statements commit by themselves, and a procedure may.
  canRollBack: (firstWord) => /^(select|with|values|table|insert|update|delete|replace|show|\()$/i.test(firstWord),
  messages: { duplicateKey: /Duplicate entry/, noUniqueIndex: /has no unique index/ },
  open: async (url) => new (await import("./database.ts")).MysqlDatabase(url),
  openTable: async (url, name) => new (await import("./table.ts")).MysqlTable(url, name),
};
