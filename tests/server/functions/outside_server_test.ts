import assert from "node:assert/strict";
import { scratch, sohara } from "../../support/cli.ts";
import { administered, environment } from "../admin/support.ts";
import { eventually, holds } from "../support.ts";
import { connect, mapping, numbered, offering, serveCall } from "./support.ts";

const lines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

/** An endpoint that doubles `n`, refuses 13 and wants an OAuth token. */
function endpoint() {
  const requests = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    if (request.url.endsWith("/token")) return Response.json({ access_token: "issued", token_type: "Bearer" });
    const { n } = await request.json(), headers = Object.fromEntries(request.headers);
    requests.push(headers);
    if (headers.authorization !== "Bearer issued") return new Response(null, { status: 401 });
    if (n === -1) return Response.json({ $error: `no ${headers["x-key"]} or ${headers.authorization}` });
    return n === 13 ? new Response(`not for ${headers["x-key"]}`, { status: 422 }) : Response.json({ n: 2 * n });
  });
  const url = `http://127.0.0.1:${server.addr.port}`;
  const settings = `
functions:
  double:
    url: ${url}/double
    headers: { X-Key: "\${env:FUNCTION_KEY}" }
    auth: { oauth2: { token_url: ${url}/token, client_id: me, client_secret: hush-hush } }
`;
  return { settings, requests, [Symbol.asyncDispose]: () => server.shutdown() };
}

Deno.test("a served flow calls an HTTP function of sohara.yaml with its auth, and shows no secret", async () => {
  using _variables = environment({ FUNCTION_KEY: "key-of-the-function" });
  await using api = endpoint();
  const flow = "triggers: [{ type: manual }]\nsteps: [{ call: double }, { file: out.jsonl }]";
  await using served = await administered({ "sohara.yaml": api.settings, "a.yaml": flow });
  await served.submit("a", numbered(3, 12));
  await holds(served, "out.jsonl", [{ n: 24 }, { n: 28 }]);
  assert.match(JSON.stringify(await served.listed("dead-letters", 1)), /422.*not for \*\*\*/);
  assert.equal(new Set(api.requests.map((headers) => headers["idempotency-key"])).size, 3);
  assert.deepEqual(await served.ok("POST /admin/functions/double/call", { n: 4 }), { result: { n: 8 } });
  const [{ kind, state, records, errors }] = await served.listed("functions", 1);
  assert.deepEqual({ kind, state, records, errors }, { kind: "http", state: "ready", records: 4, errors: 1 });
  await using worker = await connect(served);
  assert.match((await worker.request("register_function", { name: "double" })).message, /sohara.yaml declares/);
});

Deno.test("the secrets that a function's error quotes are masked wherever the error goes", async () => {
  using _variables = environment({ FUNCTION_KEY: "key-of-the-function" });
  await using api = endpoint();
  const flow = (name) => `
triggers: [{ type: manual }]
steps: [{ call: ${name}, errors_to: bad }, { noop: {}, kind: sink }, { id: bad, kind: sink, file: ${name}.jsonl }]`;
  await using served = await administered({
    "sohara.yaml": api.settings,
    "a.yaml": flow("double"),
    "b.yaml": flow("f"),
    "c.yaml": "triggers: [{ type: manual }]\nsteps: [{ call: double }, noop]\non_failure: [{ file: failed.jsonl }]",
  });
  await using _worker = await offering(served, mapping(() => ({ $error: "no key-of-the-function or Bearer ***" })));
  const masked = /failed: no \*{3} or (Bearer )?\*{3}/;
  for (const [name, file] of [["a", "double"], ["b", "f"], ["c", "failed"]]) {
    await served.submit(name, [{ n: -1 }]);
    await eventually(() => assert.match(served.read(`${file}.jsonl`), masked));
  }
  const options = { cwd: served.cwd, env: { FUNCTION_KEY: "key-of-the-function" }, stdin: '{"n":-1}' };
  assert.match((await sohara(["run", "-e", "call: double"], options)).stderr, masked);
});

Deno.test("a run calls an HTTP function, and says what to do about any other", async () => {
  await using api = endpoint();
  using folder = scratch({
    "sohara.yaml": api.settings,
    "a.yaml": "steps: [{ call: double }]",
    "b.yaml": "steps: [{ call: doubel }]",
  });
  const run = (flow) =>
    sohara(["run", flow], { cwd: folder.cwd, env: { FUNCTION_KEY: "key" }, stdin: lines(numbered(3)) });
  assert.equal((await run("a.yaml")).stdout, lines([{ n: 0 }, { n: 2 }, { n: 4 }]));
  assert.match((await run("b.yaml")).stderr, /no function "doubel".*Did you mean "double"\? Start `sohara serve`/s);
});

Deno.test("a run calls the workers of the server beside it, and retries each record by itself", async () => {
  await using served = await serveCall();
  const seen = new Set();
  const flaky = (record) =>
    record.n % 100 === 7 && !seen.has(record.n) ? (seen.add(record.n), { $error: "busy", retry: true }) : record;
  await using worker = await offering(served, mapping(flaky));
  const run = (step, records) => {
    Deno.writeTextFileSync(`${served.cwd}/batch.yaml`, JSON.stringify({ steps: [{ type: "call", ...step }] }));
    return sohara(["run", "batch.yaml"], { cwd: served.cwd, stdin: lines(records) });
  };
  const retried = await run({ function: "f", retry: { max: 1, backoff: "1ms" } }, numbered(1000));
  assert.equal(retried.stdout, lines(numbered(1000)), retried.stderr);
  assert.equal(worker.calls.flatMap(({ records }) => records).length, 1010);
  const failed = await run({ function: "f" }, numbered(1000, 1000));
  assert.equal(failed.code, 1);
  assert.match(failed.stderr, /:8\b.*the function "f" failed: busy/s);
});

Deno.test("a dry run lets in the records that the conditions of its triggers would, each once", async () => {
  await using served = await serveCall();
  await using worker = await offering(served, mapping(({ n }) => n === 9 ? { $error: "no" } : n % 2 === 0));
  const script = { inline: "function condition({ n }) { return n % 3 === 0; }" };
  const run = (triggers, count) => {
    const flow = JSON.stringify({ triggers, steps: [{ file: "-", kind: "sink" }] }), cwd = `${served.cwd}/.dry`;
    Deno.mkdirSync(cwd, { recursive: true });
    Deno.writeTextFileSync(`${cwd}/dry.yaml`, flow);
    return sohara(["run", "dry.yaml"], {
      cwd,
      env: { SOHARA_DATA: `${served.cwd}/.sohara` },
      stdin: lines(numbered(count)),
    });
  };
  const even = { id: "even", type: "manual", when: "n > 0", condition: { function: "f" } };
  const both = await run([even, { id: "third", type: "manual", condition: script }], 8);
  assert.equal(both.stdout, lines([0, 2, 3, 4, 6].map((n) => ({ n }))), both.stderr);
  assert.equal(worker.calls.flatMap(({ records }) => records).length, 7);
  const failed = await run([even], 12);
  assert.equal(failed.code, 1);
  assert.match(failed.stderr, /"even".*the function "f" failed: no/s);
});

Deno.test("a redrive by a command keeps its dead letter while no server runs, and then calls the worker", async () => {
  await using served = await serveCall();
  served.write("batch.yaml", "steps: [{ call: f, on_error: continue }, { file: redriven.jsonl, append: true }]");
  const command = (...args) => sohara(args, { cwd: served.cwd, stdin: lines(numbered(1)) });
  await using _broken = await offering(served, mapping(() => ({ $error: "a bug" })));
  await command("run", "batch.yaml");
  const retry = () => command("dead-letters", "batch.yaml", "retry", "--all");
  await served.restart(async () => assert.match((await retry()).stderr, /no server is in reach/));
  await using _mended = await offering(served, mapping(({ n }) => ({ n: n + 1 })));
  const { stderr } = await retry();
  assert.equal(served.read("redriven.jsonl"), lines([{ n: 1 }]), stderr);
});

Deno.test("`sohara test` mocks a call, and refuses to make one", async () => {
  const test = "{ input: [{ n: 1 }, { n: 2 }], mocks: { score: [{ s: 1 }, null] }, expect: [{ s: 1 }] }";
  using folder = scratch({
    "a.yaml": `steps: [{ id: score, type: call, function: f }]\ntests: [${test}]`,
    "b.yaml": "steps: [{ call: f }]\ntests: [{ input: [{}], expect: [] }]",
  });
  const [mocked, unmocked] = await Promise.all(["a.yaml", "b.yaml"].map((flow) => sohara(["test", flow], folder)));
  assert.equal(mocked.code, 0, mocked.stdout + mocked.stderr);
  assert.match(unmocked.stdout + unmocked.stderr, /calls out; give its results under `mocks`/);
});
