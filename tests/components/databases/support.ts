import { toJson } from "../../../src/data/json_write.ts";
import { checkFlow } from "../../../src/flow/mod.ts";
import { builtInRegistry } from "../../../src/runtime/registry.ts";
import { runPlan } from "../../../src/runtime/run.ts";
import { FIXTURES, forEachDialect } from "../../sql/support.ts";
import { scratch } from "../../support/cli.ts";

export const registry = builtInRegistry();

/** An empty database and a folder for flows. */
function workspace({ create }, server) {
  const folder = scratch(), { address, sql, types } = create(folder, server);
  /** Gives the outcome, with the lines of each `collect` sink under its id. */
  async function attempt(steps, rest = {}, options = {}) {
    const placed = steps.map((step) => step.type === "db" ? { ...address, ...step } : step);
    const { plan } = await checkFlow({ steps: placed, ...rest }, { registry, folder: folder.cwd });
    const outcome = await runPlan(plan, { registry, threads: 1, log() {}, data: folder.path(".sohara"), ...options });
    const lines = Array.from(outcome.collected, ([id, records]) => [id, records.map(toJson)]);
    return { out: [], errors: [], ...outcome, ...Object.fromEntries(lines) };
  }
  async function run(...args) {
    const outcome = await attempt(...args);
    if (outcome.error) throw outcome.error;
    return outcome;
  }
  /** A source of CSV or JSON Lines. */
  function input(text) {
    const path = /^[{[\d]/.test(text) ? "in.jsonl" : "in.csv";
    folder.write(path, text);
    return { kind: "source", type: "file", path };
  }
  const sink = (options) => ({ kind: "sink", type: "db", table: "t", ...options });
  return {
    ...folder,
    text: folder.read,
    address,
    isSqlite: !address.url,
    isMysql: address.url?.startsWith("mysql") ?? false,
    sql,
    attempt,
    run,
    input,
    load: (text, options) => run([input(text), sink(options)]),
    /** Loads what can be loaded, and gives the messages for the rest. */
    async loadSome(text, options) {
      const { errors } = await run([input(text), sink({ errors_to: "errors", ...options }), collect("errors")]);
      return errors.map((line) => JSON.parse(line)).map(({ line, error }) => `${line}: ${error}`);
    },
    read: async (query, params) => (await run([source(query, params), collect()])).out,
    types: (table = "t") => types(table),
  };
}

export const source = (query, params) => ({ kind: "source", type: "db", query, ...params && { params } });
export const collect = (id = "out") => ({ id, kind: "sink", type: "collect" });

export const onSqlite = () => workspace(FIXTURES.SQLite);
export const onPostgres = (server) => workspace(FIXTURES.PostgreSQL, server);

export const onMysql = (server) => workspace(FIXTURES.MySQL, server);

function testOn(dialect, name, fn) {
  FIXTURES[dialect].test(`${dialect}: ${name}`, async () => {
    using db = workspace(FIXTURES[dialect]);
    await fn(db);
  });
}

export const testSqlite = (name, fn) => testOn("SQLite", name, fn);
export const testPostgres = (name, fn) => testOn("PostgreSQL", name, fn);
export const testMysql = (name, fn) => testOn("MySQL", name, fn);
export const testEachDatabase = (name, fn) => forEachDialect((dialect) => testOn(dialect.name, name, fn));

export function lines(count, line) {
  return Array.from({ length: count }, (_, index) => line(index)).join("\n");
}
