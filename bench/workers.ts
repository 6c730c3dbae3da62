// `exec` against piping the same lines through the child alone, and a worker in Node.js behind a served flow.
//
//   deno task bench:workers [exec|worker] [ROUNDS]

import { pathToFileURL } from "node:url";
import { freePort } from "../tests/support/ports.ts";
import { seeded } from "./data.ts";
import { measure, median, METERED, quote, shell, WORK } from "./measure.ts";
import { flowFile, printComparison, SOHARA } from "./report.ts";
import { lineCounter, serve, ServerProcess, sleep, until, whole } from "./serve/process.ts";

const [only, rounds = "3"] = Deno.args;
const RECORDS = 1_000_000, EXEC_RECORDS = 500_000, BACKLOG_RECORDS = 50_000;
const EVENT_RECORDS = 10_000, LONE_CALLS = 300;

const random = seeded(1);
const lines = Array.from({ length: RECORDS }, (_, id) => {
  return `{"id":${id},"customer":"Customer ${random(5000)}","amount":${
    random(100_000) / 100
  },"country":"DE","tags":["a","b"]}\n`;
});

const CHILDREN: Record<string, string[]> = {
  Python: [
    "python3",
    "-Ec",
    'import json, sys\nfor line in sys.stdin:\n  r = json.loads(line); r["score"] = r["id"] * 2; print(json.dumps(r, separators=(",", ":")), flush=True)',
  ],
  "Node.js": [
    "node",
    "-e",
    'require("readline").createInterface({ input: process.stdin }).on("line", (line) => { const r = JSON.parse(line); r.score = r.id * 2; process.stdout.write(JSON.stringify(r) + "\\n"); })',
  ],
  jq: ["jq", "-c", "--unbuffered", ".score = .id * 2"],
};

function compareExec(): void {
  Deno.writeTextFileSync(`${WORK}/in.jsonl`, lines.slice(0, EXEC_RECORDS).join(""));
  for (const [name, command] of Object.entries(CHILDREN)) {
    const flow = flowFile("exec", [`exec: ${JSON.stringify(command)}`]);
    const commands = [
      `${METERED} ${SOHARA} run -q ${flow} in.jsonl -o ours.jsonl`,
      `cat in.jsonl | ${METERED} ${command.map(quote).join(" ")} > theirs.jsonl`,
    ];
    const [ours, theirs] = measure(commands, Number(rounds), () => {});
    shell("cmp ours.jsonl theirs.jsonl");
    printComparison(`exec, ${whole(EXEC_RECORDS)} records through ${name}`, ours, theirs);
  }
}

const WORKER = `import { connect } from ${JSON.stringify(pathToFileURL(`${import.meta.dirname}/../dist/worker.js`))};
await connect({ name: "bench" }).function("score", (record) => ({ ...record, score: record.id * 2 }));
console.error("registered");`;

async function measureWorker(): Promise<void> {
  const flow = (name: string, step: string, sink: string) =>
    Deno.writeTextFileSync(
      `${WORK}/served/${name}.yaml`,
      `triggers: [{ type: http, path: /${name} }]\nsteps: [${step}, ${sink}]`,
    );
  Deno.mkdirSync(`${WORK}/served`);
  flow("bulk", "{ call: score }", "{ kind: sink, type: file, path: out.jsonl }");
  flow("with", "{ call: score }", "{ type: respond }");
  flow("without", "{ map: { score: id * 2 } }", "{ type: respond }");
  const admin = `127.0.0.1:${freePort()}`;
  const env = {
    SOHARA_ADMIN_TOKEN: crypto.randomUUID(),
    SOHARA_WORKER_TOKEN: crypto.randomUUID(),
    SOHARA_WORKER_URL: `ws://${admin}`,
  };
  await using server = serve(`${WORK}/served`, admin, env);
  const url = await server.url();
  const post = async (name: string, body: string) => {
    const response = await fetch(new URL(name, url), {
      method: "POST",
      body,
      headers: { "Content-Type": "application/x-ndjson" },
    });
    const text = await response.text();
    if (!response.ok) throw new Error(text);
  };

  const bodies = Array.from(
    { length: RECORDS / EVENT_RECORDS },
    (_, at) => lines.slice(at * EVENT_RECORDS, (at + 1) * EVENT_RECORDS).join(""),
  );
  const countLines = lineCounter(`${WORK}/served/out.jsonl`);
  let sent = 0;
  const send = async (records: number) => {
    for (const body of bodies.slice(0, records / EVENT_RECORDS)) await post("bulk", body);
    sent += records;
  };

  await send(BACKLOG_RECORDS);
  await until("the backlog", async () => {
    const headers = { Authorization: `Bearer ${env.SOHARA_ADMIN_TOKEN}` };
    const metrics = await (await fetch(`http://${admin}/metrics`, { headers })).text();
    return RegExp(`backlog_records.* ${BACKLOG_RECORDS}$`, "m").test(metrics) || await sleep(100).then(() => false);
  });
  const streams = { stdin: "piped", stdout: "piped", stderr: "piped" } as const;
  await using worker = new ServerProcess(
    new Deno.Command("node", { args: ["--input-type=module", "-e", WORKER], env, ...streams }).spawn(),
  );
  await worker.printed(/(registered)/);
  const flood = async (title: string) => {
    const started = performance.now(), before = [server, worker].map((each) => each.cpuSeconds()), done = countLines();
    await send(RECORDS);
    await until("a line for each record", () => countLines() === sent, 300);
    const records = sent - done, rate = whole(1000 * records / (performance.now() - started));
    const [ours, theirs] = [server, worker].map((each, at) =>
      (1e6 * (each.cpuSeconds() - before[at]) / records).toFixed(1)
    );
    console.log(
      `${title}: ${rate} records a second; for each, ${ours} µs of the server and ${theirs} µs of the worker`,
    );
  };
  await flood(`A worker in Node.js that finds a backlog of ${whole(BACKLOG_RECORDS)}`);
  for (let round = 0; round < Number(rounds); round++) await flood("A worker in Node.js");

  // The two flows take turns, so that a change in the machine's load hits both alike.
  const times: Record<string, number[]> = { with: [], without: [] };
  for (let call = 0; call < LONE_CALLS; call++) {
    for (const name of Object.keys(times)) {
      await sleep(10);
      const started = performance.now();
      await post(name, lines[call]);
      times[name].push(performance.now() - started);
    }
  }
  const [called, mapped] = [median(times.with), median(times.without)];
  console.log(
    `A lone request: ${called.toFixed(2)} ms with a call, ${mapped.toFixed(2)} ms with a map, so ${
      (called - mapped).toFixed(2)
    } ms more`,
  );
}

if (only !== "exec") await measureWorker();
if (only !== "worker") compareExec();
