// Parts that write. Like any sink, each also passes its records on.
import type { PartType, Site, Step } from "./part.ts";

function sink(weight: number, options: (id: string, site: Site) => object, traits: Partial<PartType> = {}): PartType {
  return { weight, steps: (id, site) => [{ id, kind: "sink", ...options(id, site) } as Step], ...traits };
}

/** Each has a folder of its own under `out`. */
function file(weight: number, name: string, options: object = {}, traits: Partial<PartType> = {}): PartType {
  return sink(weight, (id) => ({ type: "file", path: `out/${id}/${name}`, append: false, ...options }), {
    output: "files",
    ...traits,
  });
}

const ROLLED = { output: "closed files" } as const;

/** The bucket keeps its objects where those files are. */
function objects(weight: number, name: string, options: object): PartType {
  return sink(
    weight,
    (id) => ({ type: "file", path: `s3://bucket/out/${id}/${name}`, append: false, ...options }),
    ROLLED,
  );
}

export const SINKS: Record<string, PartType> = {
  file: file(4, "all.jsonl"),
  "CSV file": file(1, "all.csv"),
  "appended file": file(1, "all.jsonl", { append: true }),
  "file for each group": file(1.5, "${g}.csv"),
  "gzip file": file(0.7, "all.jsonl.gz"),
  "zstd file": file(0.7, "all.csv.zst"),
  "files rolled by size": file(1, "all.jsonl", { roll: "64B" }),
  "JSON files rolled by time": file(1, "all.json", { roll: "1s" }, ROLLED),
  "Parquet files": file(0.2, "all.parquet", { type: "parquet", roll: "1s" }, ROLLED),
  workbooks: file(0.2, "all.xlsx", { roll: "1s", sheet: "${g}" }, ROLLED),
  "objects in S3": objects(0.7, "all.jsonl", { roll: "1s" }),
  "objects in S3 for each group": objects(0.4, "${g}.csv.gz", { roll: "1s", append: true }),

  "http sink": sink(9, (id, { web }) => ({ type: "http", url: `${web}/${id}/\${k}/\${n}` }), {
    calls: "web",
    output: "calls",
  }),
  email: sink(
    2,
    (id, { mail }) => ({
      type: "email",
      smtp: mail,
      from: "flow@example.com",
      to: "reader@example.com",
      subject: `/${id}/\${k}/\${n}`,
    }),
    { calls: "mail", output: "calls" },
  ),
  counter: sink(2, (id) => ({ type: "state", scope: id, key: "${k}=${n}", op: "increment" }), {
    output: "state",
    only: "serve",
  }),
  "db sink": sink(1, (id) => ({ type: "db", path: `${id}.db`, table: "t", key: ["k"], upsert: true }), {
    calls: "database",
    output: "table",
  }),

  respond: sink(0, () => ({ type: "respond", status_code: 201, body: { k: "k" } })),
  publish: sink(0.5, () => ({ type: "publish", topic: "news" })),
  log: sink(0.5, () => ({ type: "log" })),
  noop: sink(0.3, () => ({ type: "noop" })),
  collect: sink(0.3, () => ({ type: "collect" })),
  "script sink": sink(0.01, () => ({ type: "script", inline: "function consume() {}" })),
};
