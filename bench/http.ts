// The http transform and sink against a bare `fetch` loop, and the source against `curl` piped into DuckDB, on a
// server on loopback: file to file, as whole processes.
//
//   deno task bundle && deno run -A bench/http.ts [RECORDS]

import { measure, METERED, shell, WORK } from "./measure.ts";
import { ordersFile } from "./orders.ts";
import { denoRun, flowFile, printComparison, SOHARA } from "./report.ts";

const ROUNDS = 3;

/** The least that a program must do: all in memory, with no timeout, retry, key or exact numbers. */
async function bare(kind: string, url: string, concurrency: number): Promise<void> {
  const lines = (await Deno.readTextFile("calls.jsonl")).trimEnd().split("\n");
  const headers = { "content-type": "application/json" };
  let next = 0;
  await Promise.all(Array.from({ length: concurrency }, async () => {
    for (let index; (index = next++) < lines.length;) {
      if (kind === "sink") await (await fetch(url, { method: "POST", headers, body: lines[index] })).bytes();
      else {
        const record = JSON.parse(lines[index]), user = await (await fetch(`${url}/${record.id}`)).json();
        lines[index] = JSON.stringify({ ...record, user });
      }
    }
  }));
  if (kind !== "sink") await Deno.writeTextFile("bare.jsonl", `${lines.join("\n")}\n`);
}

function serve(): void {
  Deno.addSignalListener("SIGTERM", () => Deno.exit());
  Deno.serve({ hostname: "127.0.0.1", port: 0, onListen: ({ port }) => console.log(port) }, async (request) => {
    const path = new URL(request.url).pathname;
    if (path === "/orders.csv") return new Response((await Deno.open(ordersFile())).readable);
    if (path === "/token") return Response.json({ access_token: "token", expires_in: 3600 });
    return Response.json({ path, length: (await request.text()).length });
  });
}

async function compare(count: number): Promise<void> {
  const self = import.meta.filename!;
  const server = new Deno.Command(Deno.execPath(), { args: ["run", "-A", self, "serve"], stdout: "piped" }).spawn();
  try {
    const url = `http://127.0.0.1:${new TextDecoder().decode((await server.stdout.getReader().read()).value).trim()}`;
    const records = Array.from(
      { length: count },
      (_, id) => `{"id":${id},"item":"Item ${id % 977}","qty":${id % 20}}\n`,
    );
    await Deno.writeTextFile(`${WORK}/calls.jsonl`, records.join(""));
    const oauth2 = { token_url: `${url}/token`, client_id: "bench", client_secret: "secret" };
    const signedIn = { auth: { oauth2 }, rate_limit: "1000000/1m" };
    const cases = [["transform", 1], ["transform", 16], ["sink", 1], ["sink", 16], ["sink", 16, signedIn]] as const;
    for (const [kind, concurrency, more] of cases) {
      const options = kind === "sink" ? { url, ...more } : { url: `${url}/\${id}`, as: "user" };
      await Deno.writeTextFile(
        `${WORK}/http.yaml`,
        JSON.stringify({ steps: [{ kind, type: "http", concurrency, ...options }] }),
      );
      const commands = [
        `${METERED} ${SOHARA} run http.yaml calls.jsonl --quiet > step.jsonl`,
        `${METERED} ${denoRun(self)} bare ${kind} ${url} ${concurrency}`,
      ];
      const [step, peer] = measure(commands, ROUNDS, () => {});
      printComparison(
        `${kind}, ${count} records, ${concurrency} at once${more ? ", with OAuth and a limit" : ""}`,
        step,
        peer,
      );
      if (kind !== "sink") shell("cmp step.jsonl bare.jsonl");
    }
    ordersFile();
    const flow = flowFile("download", [`{ kind: source, type: http, url: "${url}/orders.csv" }`]);
    const downloads = [
      `${METERED} ${SOHARA} run ${flow} -o step.jsonl --quiet`,
      `curl -s ${url}/orders.csv | ${METERED} duckdb -c "copy (from read_csv('/dev/stdin')) to 'step.jsonl'"`,
    ];
    const [source, peer] = measure(downloads, ROUNDS, () => shell("rm -f step.jsonl"));
    printComparison("source, the orders as CSV to JSON Lines", source, peer);
  } finally {
    server.kill();
  }
}

const [first = "50000", kind, url, concurrency] = Deno.args;
await (first === "serve" ? serve() : first === "bare" ? bare(kind, url, Number(concurrency)) : compare(Number(first)));
