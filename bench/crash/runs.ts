// Kills `sohara run --resume` until it finishes, and compares its outputs with those of an uninterrupted run.
import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { readdirSync } from "node:fs";
import { StoredRecords } from "../../src/stored/records.ts";
import { openStore } from "../../src/store/mod.ts";
import { scratch } from "../../tests/support/cli.ts";
import type { Random } from "../data.ts";
import { after, atChange, never, runUntil, type Scenario } from "./harness.ts";

type Folder = ReturnType<typeof scratch>;

const STATEFUL = `
steps:
  - { id: in, kind: source, type: file, path: orders.csv, errors_to: rejects }
  - { id: total, type: map, expr: { total: qty * price }, on_error: continue }
  - { id: sums, type: aggregate, group_by: [country, customer], reduce: { n: count, total: sum } }
  - { id: firsts, type: dedup, keys: [customer] }
  - { id: bundles, type: batch, size: 70, group_by: [country] }
  - { id: ranked, type: sort, by: [-total, id] }
  - { id: sums-out, kind: sink, type: file, path: out/sums.csv }
  - { id: firsts-out, kind: sink, type: file, path: out/log.csv, append: true }
  - { id: bundles-out, kind: sink, type: file, path: out/bundles.json.zst }
  - { id: ranked-out, kind: sink, type: file, path: out/ranked.jsonl.gz }
  - { id: by-country, kind: sink, type: file, path: "out/countries/\${country}.csv" }
  - { id: rejects, kind: sink, type: file, path: out/rejects.jsonl }
edges:
  - [in, total]
  - { from: total, to: [sums, firsts, ranked, by-country] }
  - [sums, sums-out]
  - [firsts, firsts-out]
  - [firsts, bundles, bundles-out]
  - [ranked, ranked-out]
`;

/** Every step here can run on other threads. */
const THREADED = `
steps:
  - { id: in, kind: source, type: file, path: orders.csv, on_error: continue }
  - { id: total, type: map, expr: { total: qty * price }, on_error: continue }
  - { id: sums, type: aggregate, group_by: [country], reduce: { n: count, total: sum } }
  - { id: sums-out, kind: sink, type: file, path: out/sums.csv }
  - { id: log, kind: sink, type: file, path: out/log.csv, append: true }
  - { id: by-country, kind: sink, type: file, path: "out/countries/\${country}.jsonl" }
edges: [[in, total], { from: total, to: [sums, log, by-country] }, [sums, sums-out]]
`;

export const byCount = (rows: number) =>
  resumed("stateful steps, by count", `every: ${Math.ceil(rows / 23)}`, STATEFUL, rows);
export const byTime = (rows: number) => resumed("stateful steps, by time", "interval: 30ms", STATEFUL, rows);
export const onThreads = (rows: number) => resumed("two threads, by time", "interval: 30ms", THREADED, rows);

const RUN = ["run", "flow.yaml", "--resume", "--threads", "2"];
const OLD_FILES = { "out/log.csv": "total,id,customer,country,qty,price\n", "out/sums.csv": "old\n" };

function resumed(name: string, checkpoint: string, flow: string, rows: number): Scenario {
  return {
    name,
    async run(random, wanted) {
      using folder = scratch({
        "flow.yaml": `checkpoint: { ${checkpoint} }${flow}`,
        "orders.csv": orders(random, rows),
      });
      reset(folder);
      const before = filesOf(folder), started = performance.now();
      await runUntil(never, RUN, folder.cwd);
      const duration = performance.now() - started, expected = filesOf(folder), letters = await deadLettersOf(folder);
      assert.ok(letters.length > 0 && Object.keys(expected).length > 5, "the unbroken run left too little to compare");

      let kills = 0, publishing = 0, rounds = 0;
      for (; kills < wanted; rounds++) {
        reset(folder);
        for (;; kills++) {
          const isAimed = random(5) === 0;
          const moment = isAimed
            ? atChange(folder.path("out"), 1 + random(8))
            : after(duration * (100 + random(700)) / 1000);
          if (!await runUntil(kills < wanted ? moment : never, RUN, folder.cwd)) break;
          const seen = Object.entries(filesOf(folder)).filter(([name]) => !/(^|\/)\.|^log\.csv/.test(name));
          for (const [name, digest] of seen) {
            assert.ok([before[name], expected[name]].includes(digest), `${name} is partial`);
          }
          if (seen.some(([name, digest]) => digest !== before[name])) publishing++;
        }
        assert.deepEqual(filesOf(folder), expected);
        assert.deepEqual(await deadLettersOf(folder), letters);
      }
      return `${kills} kills (${publishing} once a file had appeared) in ${rounds} runs, each ending in the same ` +
        `${Object.keys(expected).length} files and ${letters.length} dead letters`;
    },
  };
}

/** With rows that can't be parsed, rows that fail in a step, and quoted line ends for blocks to be cut at. */
function orders(below: Random, count: number): string {
  const rows = Array.from({ length: count }, (_, id) => {
    if (id % 2999 === 7) return "too,short";
    const customer = id % 50 ? `customer ${below(count / 8)}` : `"two\nlines ${below(20)}"`;
    const qty = id % 3001 === 1500 ? "many" : 1 + below(9);
    return `${id},${customer},${["US", "DE", "FR", "JP", "BR", "IN"][below(6)]},${qty},${
      (below(50_000) / 100).toFixed(2)
    }`;
  });
  return `id,customer,country,qty,price\n${rows.join("\n")}\n`;
}

function reset(folder: Folder): void {
  for (const { name, isDirectory } of Deno.readDirSync(folder.cwd)) {
    if (isDirectory) Deno.removeSync(folder.path(name), { recursive: true });
  }
  for (const [name, content] of Object.entries(OLD_FILES)) folder.write(name, content);
}

/** A digest of each file under out/, hidden ones too. */
function filesOf(folder: Folder): Record<string, string> {
  const names = readdirSync(folder.path("out"), { recursive: true }) as string[];
  const files = names.sort().filter((name) => Deno.statSync(folder.path(`out/${name}`)).isFile);
  return Object.fromEntries(files.map((name) => [name, hash("sha1", Deno.readFileSync(folder.path(`out/${name}`)))]));
}

async function deadLettersOf(folder: Folder): Promise<string[]> {
  const store = await openStore({ folder: folder.path(".sohara") });
  const pages = await Array.fromAsync(new StoredRecords(store, "flow").pages("dead")).finally(() => store.close());
  return pages.flat().map(({ step, provenance }) => `${step} at line ${provenance.line}`);
}
