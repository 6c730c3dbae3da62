import assert from "node:assert/strict";
import { scratch } from "../../support/cli.ts";
import { evaluate, run, transform } from "./support.ts";

Deno.test("a record has helpers that are not among its fields", async () => {
  const body = `record.set("user.tags", ["a", "b"]).set("x.y", 1).unset("user.tags[0]").unset("gone");
    record.set("__proto__.polluted", 1);
    return [record, [record.get("user.name"), record.get("a.b"), record.get("no.where", 0), record.has("x.z"), ({}).polluted],
      { keys: Object.keys(record.toJSON()).length, id: record.id, made: sohara.record({ a: { b: 2 } }).get("a.b") }]`;
  const { out } = await run([transform(body)], { input: ['{"user":{"name":"Ada"},"a.b":1,"gone":1}'] });
  assert.deepEqual(out, [
    '{"user":{"name":"Ada","tags":["b"]},"a.b":1,"x":{"y":1},"__proto__":{"polluted":1}}',
    '["Ada",1,0,false,null]',
    '{"keys":4,"id":"in:0","made":2}',
  ]);
});

Deno.test("a field wins over the member of its name, also when the script sets it", async () => {
  const body = "record.timestamp = record.id + record.get; return record";
  const { out } = await run([transform(body)], { input: ['{"id":1,"get":2}'] });
  assert.deepEqual(out, ['{"id":1,"get":2,"timestamp":3}']);
});

Deno.test("a script knows its step, its flow, its vars and the declared environment", async () => {
  const surroundings = { flow: { name: "f", vars: { rate: 2 }, env: ["TOKEN"] }, env: { TOKEN: "s3cret", OTHER: "x" } };
  const body = `return [ctx.step, ctx.flow, ctx.var("rate"), sohara.env("TOKEN").length, sohara.env("OTHER", "hidden"),
    ctx.correlation_id, require("sohara") === sohara, sohara.uuid().length, sohara.now().at(-1), sohara.json({ a: 1 })]`;
  assert.deepEqual(await evaluate(body, { name: "Label" }, surroundings), [
    { id: "js", name: "Label", kind: "transform", type: "script" },
    { name: "f", version: "1" },
    ...[2, 6, "hidden", "in:0", true, 36, "Z", '{"a":1}'],
  ]);
  assert.match(await evaluate("ctx.env('OTHER')", {}, surroundings), /add OTHER to `env`/);
  const { logs, warnings } = await run([transform("console.log(ctx.env('TOKEN'), [1]); sohara.log('warn', 'a', 1)")], {
    input: ["{}"],
    ...surroundings,
  });
  assert.deepEqual([logs, warnings], [["*** [1]"], ["a 1"]]);
});

Deno.test("modules are loaded once, from the folder of the one that asks", async () => {
  const files = {
    "lib/index.js": "exports.count = 0; exports.rates = require('./rates.json'); exports.back = require('../back')",
    "lib/rates.json": '{"eur":2}',
    "back.js": "module.exports = require('./lib').count",
  };
  const body = "require('./lib').count++; return require('./lib/index.js')";
  assert.deepEqual(await evaluate(body, {}, { files }), { count: 1, rates: { eur: 2 }, back: 0 });
  assert.match(await evaluate("require('fs')"), /can't require "fs": a script has only "sohara"/);
});

Deno.test("a refusal names the grant", async () => {
  const calls = {
    "file.write": "file.write('a', 'b')",
    http: "http.request({})",
    db: "db.query('select 1')",
    state: "state.get('a', 'b')",
    notify: "notify('a', {})",
  };
  const body = `return [${Object.values(calls).map((call) => `() => sohara.${call}`)}]
    .map((call) => { try { call() } catch (error) { return error.message.match(/allow: \\[(.*)\\]/)[1] } })`;
  assert.deepEqual(await evaluate(body), Object.keys(calls));
});

Deno.test("files are read and written only under the flow's folder, and never in a data folder", async () => {
  using outside = scratch({ "secret.js": "1" });
  const files = { "in/a.txt": "é", ".sohara/token": "t", "other/store.format": "1", "other/token": "t" };
  const prepare = (folder) => {
    Deno.symlinkSync(outside.cwd, folder.path("out"));
    Deno.symlinkSync(outside.path("new.txt"), folder.path("dangling"));
    Deno.symlinkSync(folder.path(".sohara"), folder.path("data"));
    Deno.symlinkSync(folder.path("in"), folder.path("inside"));
  };
  const paths = [outside.path("secret.js"), "../x", "in/../../x", "out/secret.js", "out/new/x", "dangling"]
    .concat(".sohara/token", "data/token", "sub/.sohara/x", "other/token", "named/x");
  const body = `const allowed = [];
    for (const path of ${JSON.stringify(paths)}) {
      for (const use of [sohara.file.read, sohara.file.write, (path) => require("./" + path)]) {
        try { use(path, "x"); allowed.push(path) } catch {}
      }
    }
    sohara.file.write("new/..b.json", { a: sohara.file.read("inside/a.txt") });
    return [allowed, sohara.file.read("new/..b.json")]`;
  assert.deepEqual(await evaluate(body, { allow: "all" }, { files, prepare, data: "named" }), [[], '{"a":"é"}']);
  assert.deepEqual([[...Deno.readDirSync(outside.cwd)].length, outside.read("secret.js")], [1, "1"]);
  assert.match(await evaluate("sohara.file.read('../x')"), /can't read "..\/x": it is outside the flow's folder/);
});

function serve(handler) {
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handler);
  return Object.assign(server, { url: `http://127.0.0.1:${server.addr.port}` });
}

Deno.test("a request sends JSON, gives any status, and takes no header to another origin", async () => {
  await using other = serve((request) => Response.json({ key: request.headers.get("x-key") }));
  await using server = serve(async (request) => {
    if (request.url.endsWith("/away")) return Response.redirect(other.url);
    const headers = {
      "x-seen": `${request.method} ${request.headers.get("content-type")} ${request.headers.get("x-key")}`,
    };
    return new Response(await request.text(), { status: 404, headers });
  });
  const body = `const headers = { "X-Key": "k" };
    const reply = sohara.http.request({ url: "${server.url}", headers, body: { id: 8202522731445525542n } });
    return [reply.status, reply.ok, reply.headers["x-seen"], reply.text, String(reply.json.id),
      sohara.http.request({ url: "${server.url}/away", headers }).json]`;
  assert.deepEqual(await evaluate(body, { allow: "http" }), [
    ...[404, false, "POST application/json k", '{"id":8202522731445525542}', "8202522731445525542"],
    { key: null },
  ]);
  assert.match(
    await evaluate("sohara.http.request({ url: 'data:,a' })", { allow: "http" }),
    /not an http or https URL/,
  );
});

Deno.test("a redirected POST stays one, except at 303", async () => {
  await using server = serve(async (request) => {
    const status = Number(new URL(request.url).pathname.slice(1));
    if (status) return new Response(null, { status, headers: { location: "/" } });
    return new Response(`${request.method} ${await request.text()}`);
  });
  const body = `return [301, 302, 303, 307].map((status) =>
    sohara.http.request({ url: "${new URL(server.url).origin}/" + status, body: "x" }).text)`;
  assert.deepEqual(await evaluate(body, { allow: "http" }), ["POST x", "POST x", "GET ", "POST x"]);
});

Deno.test("a request that gets no answer in time is retried", async () => {
  let calls = 0;
  const { promise: late, resolve } = Promise.withResolvers();
  await using server = serve(() => ++calls < 3 ? late : Response.json({ calls }));
  const body = `return sohara.http.request({ url: "${server.url}", timeout_ms: 200 }).json`;
  const { out } = await run([transform(body, { allow: "http", retry: { backoff: "1ms" } })], { input: ["{}"] });
  resolve(new Response());
  assert.deepEqual(out, ['{"calls":3}']);
});
