// Parts that look records up in a table, one for each type of source.
import { DatabaseSync } from "node:sqlite";
import { parquetWriteBuffer } from "hyparquet-writer";
import { workbook } from "../../support/workbooks.ts";
import type { Item, PartType, Site, Step } from "./part.ts";

export const TABLE = [{ g: 0, more: 30 }, { g: 1, more: 40 }];

const sum = (id: string, more: string): Step => ({
  id: `${id}-sum`,
  kind: "transform",
  type: "map",
  expr: { n: `n + ${more}` },
  project: ["k", "e", "g", "n"],
});
const apply = (items: Item[]) => items.map((item) => ({ ...item, n: item.n + TABLE[item.g].more }));

function joinWith(weight: number, source: (id: string, site: Site) => object, prepare?: PartType["prepare"]): PartType {
  return {
    weight,
    steps: (id) => [{ id, kind: "transform", type: "join", with: `${id}-table`, on: ["g"] }, sum(id, "more")],
    aside: (id, site) => [{ id: `${id}-table`, kind: "source", ...source(id, site) } as Step],
    prepare,
    apply,
  };
}

function writeLines(id: string, { folder }: Site): void {
  Deno.writeTextFileSync(`${folder}/${id}.jsonl`, TABLE.map((row) => `${JSON.stringify(row)}\n`).join(""));
}

function writeDatabase(id: string, { folder }: Site): void {
  using database = new DatabaseSync(`${folder}/${id}.db`);
  database.exec(`create table t (g, more); insert into t values ${TABLE.map(({ g, more }) => `(${g}, ${more})`)}`);
}

function writeParquet(id: string, { folder }: Site): void {
  const columnData = (["g", "more"] as const).map((name) => ({ name, data: TABLE.map((row) => row[name]) }));
  Deno.writeFileSync(`${folder}/${id}.parquet`, new Uint8Array(parquetWriteBuffer({ columnData })));
}

const WORKBOOK = await workbook([["g", "more"], ...TABLE.map(Object.values)]);

function writeWorkbook(id: string, { folder }: Site): void {
  Deno.writeFileSync(`${folder}/${id}.xlsx`, WORKBOOK);
}

export const TABLES: Record<string, PartType> = {
  "join a file": joinWith(1, (id) => ({ type: "file", path: `${id}.jsonl` }), writeLines),
  "join inline rows": joinWith(0.5, () => ({ type: "inline", records: TABLE })),
  "join a URL": joinWith(0.5, (_, { web }) => ({ type: "http", url: `${web}/table` })),
  "join a file at a URL": joinWith(0.3, (_, { web }) => ({ type: "file", path: `${web}/table.json?signed=yes` })),
  "join Parquet": joinWith(0.2, (id) => ({ type: "parquet", path: `${id}.parquet` }), writeParquet),
  "join a workbook": joinWith(0.2, (id) => ({ type: "file", path: `${id}.xlsx` }), writeWorkbook),
  "join a query": joinWith(0.01, (id) => ({ type: "db", path: `${id}.db`, query: "select * from t" }), writeDatabase),
  "join a script": joinWith(
    0.01,
    () => ({ type: "script", inline: `const generate = () => ${JSON.stringify(TABLE)}` }),
  ),
  "join an empty scope": {
    weight: 0.3,
    steps: (id) => [{ id, kind: "transform", type: "join", with: `${id}-table`, on: { k: "key" } }, sum(id, "0")],
    aside: (id) => [{ id: `${id}-table`, kind: "source", type: "state", scope: "none" }],
  },
  merge: {
    weight: 1,
    steps: (id) => [
      { id, kind: "transform", type: "merge", with: `${id}.jsonl`, on: ["g"] },
      { id: `${id}-own`, kind: "transform", type: "filter", where: "k != null" },
      sum(id, "more"),
    ],
    prepare: writeLines,
    apply,
    needsEvent: true,
  },
  query: {
    weight: 0.01,
    steps: (id) => [{
      id,
      kind: "transform",
      type: "db",
      path: `${id}.db`,
      query: "select more from t where g = $1",
      params: ["g"],
      as: "row",
      first: true,
    }, sum(id, "row.more")],
    prepare: writeDatabase,
    apply,
  },
};
