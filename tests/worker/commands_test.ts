import assert from "node:assert/strict";
import { scratch, sohara } from "../support/cli.ts";
import { withWorkers } from "./support.ts";

const FLOW = "triggers: [{ type: manual }]\nsteps: [{ call: double }, { call: absent }, { type: noop }]";

Deno.test("commands list a worker and its functions, and call one", async () => {
  await using server = await withWorkers({ "f.yaml": FLOW });
  const worker = server.connect({ name: "maths" }),
    options = { description: "Doubles it.", input: { required: ["n"] } };
  await worker.triggerType("maths.primes", () => {});
  await worker.function("double", options, ({ n }) => n === 0 ? Promise.reject(new Error("not zero")) : { n: n + n });
  const run = (args, stdin) => sohara(args, { cwd: server.cwd, stdin });
  const [long, piped, failed, unknown, invalid] = await Promise.all([
    run(["call", "double", '{"n": 12345678901234567890}']),
    run(["call", "double", "-", "."], '{"n": 2}'),
    run(["call", "double", '{"n": 0}']),
    run(["call", "doubel", "{}"]),
    run(["call", "double", "{n"]),
  ]);
  assert.deepEqual([long.stdout, piped.stdout], ['{"n":24691357802469135780}\n', '{"n":4}\n']);
  assert.deepEqual([failed.code, unknown.code, invalid.code], [1, 1, 2]);
  assert.match(failed.stderr + unknown.stderr + invalid.stderr, /not zero[^]*"double"\?[^]*JSON/);

  const [workers, functions, one] = await Promise.all([
    run(["workers"]),
    run(["functions"]),
    run(["functions", "--name", "double"]),
  ]);
  assert.match(workers.stdout, /^maths#1 +ready +\S+ +double +maths.primes$/m);
  assert.match(functions.stdout, /^absent +pending +f +0 /m);
  assert.match(functions.stdout, /^double +ready +maths#1 +f +3 +\d+ +1 .*not zero$/m);
  assert.match(one.stdout, /Doubles it.\ninput: \{\s+"required"[^]*output: any/);
});

Deno.test("without a server, the commands know the HTTP functions, and say why a worker's can't be called", async () => {
  await using endpoint = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    async (request) => Response.json([await request.json()]),
  );
  using folder = scratch({
    "f.yaml": FLOW,
    "sohara.yaml": `functions: { wrap: { url: "http://127.0.0.1:${endpoint.addr.port}" } }`,
  });
  const [listed, called, absent] = await Promise.all([
    sohara(["functions", "."], folder),
    sohara(["call", "wrap", '{"a":1}'], folder),
    sohara(["call", "double", "{}", "."], folder),
  ]);
  assert.match(listed.stdout, /^double +pending[^]*^wrap +ready +sohara.yaml/m);
  assert.equal(called.stdout, '[{"a":1}]\n', called.stderr);
  assert.match(absent.stderr, /no server answers here/);
});
