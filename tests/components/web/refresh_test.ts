import assert from "node:assert/strict";
import { StoreUnavailableError } from "../../../src/contracts/store.ts";
import { openStore } from "../../../src/store/mod.ts";
import { eventually, spawnServer } from "../../server/support.ts";
import { scratch, spawnSohara } from "../../support/cli.ts";
import { oauthServer } from "./oauth_server.ts";
import { numbered, run, sleep } from "./support.ts";

const sink = (api, auth = {}) => ({
  kind: "sink",
  type: "http",
  url: `${api.url}/data`,
  auth: api.auth({ refresh_token: "refresh-0", ...auth }),
});
const spent = (api) => api.asked().map(({ form }) => form.refresh_token);

Deno.test("a rotated refresh token outlasts a kill, is shared with dry runs, and is stored encrypted", async () => {
  await using api = oauthServer();
  const flow = { triggers: [{ id: "in", type: "manual" }], steps: [sink(api)] };
  using folder = scratch({ "a.yaml": JSON.stringify(flow), "in.jsonl": "{}\n" });
  const dryRun = async () => {
    await using child = spawnSohara(["run", "a.yaml", "in.jsonl"], folder);
    const [{ code, stderr }] = await Promise.all([child.output(), child.stdin.close()]);
    assert.equal(code, 0, new TextDecoder().decode(stderr));
  };
  const fire = async (server) =>
    assert.equal((await server.request("POST", "triggers/a/in/fire?wait=1m", "{}")).ending.is, "done");
  {
    await using server = await spawnServer(folder);
    await fire(server);
    api.state.valid = null;
    await Promise.all([dryRun(), dryRun()]);
    // The server's token is revoked by now, and it takes the one that a dry run has stored.
    await fire(server);
  }
  api.state.valid = null;
  await using server = await spawnServer(folder);
  await fire(server);
  assert.deepEqual(spent(api), ["refresh-0", "refresh-1", "refresh-2"]);
  const args = ["-rE", "(refresh|access)-[0-9]", folder.path(".sohara")];
  assert.equal((await new Deno.Command("grep", { args }).output()).code, 1);
});

Deno.test("steps that ask for different scopes spend each refresh token once", async () => {
  await using api = oauthServer(undefined, { onIssued: () => sleep(20) });
  const store = await openStore({ name: "memory" });
  await Promise.all(["a", "b"].map((scope) => run([sink(api, { scope })], [{}], { store })));
  assert.ok(spent(api).length >= 2);
  assert.deepEqual(spent(api), spent(api).map((_, index) => `refresh-${index}`));
  await store.close();
});

Deno.test("a refresh is stored though its run is interrupted, and is not begun unless it can be stored", async () => {
  const stop = new AbortController(), store = await openStore({ name: "memory" });
  await using api = oauthServer(undefined, { onIssued: () => stop.abort() });
  const commit = store.commit.bind(store);
  let failures = 1;
  store.commit = (changes) =>
    failures-- > 0 ? Promise.reject(new StoreUnavailableError("it is full")) : commit(changes);
  assert.match((await run([sink(api)], [{}], { store })).message, /can't get an OAuth token: it is full/);
  assert.equal((await run([sink(api)], [{}], { store, signal: stop.signal })).status, "interrupted");
  await eventually(async () => assert.deepEqual(await store.holders(["oauth"]), []));
  Object.assign(api.state, { valid: null, onIssued: () => failures = 1 });
  const { status, logs } = await run([sink(api)], numbered(2), { store });
  assert.deepEqual([status, spent(api)], ["succeeded", ["refresh-0", "refresh-1"]]);
  assert.match(logs.join(), /calls wait until the new refresh token can be stored: it is full/);
  await store.close();
});

Deno.test("a refresh outlasts the timeout of the call that began it", async () => {
  await using api = oauthServer(undefined, { onIssued: () => sleep(400) });
  const store = await openStore({ name: "memory" });
  const { status } = await run([{ ...sink(api), timeout: "200ms", retry: { max: 100, backoff: "1ms 1x" } }], [{}], {
    store,
  });
  assert.deepEqual([status, spent(api)], ["succeeded", ["refresh-0"]]);
  await store.close();
});

Deno.test("a revoked grant asks for a new refresh token, which then takes the place of the stored one", async () => {
  await using api = oauthServer();
  const store = await openStore({ name: "memory" });
  await run([sink(api)], [{}], { store });
  Object.assign(api.state, { valid: null, refresh: "another" });
  const { message } = await run([sink(api)], [{}], { store });
  assert.match(message, /refused \(invalid_grant\); authorize the client again/);
  api.state.refresh = "another";
  assert.equal((await run([sink(api, { refresh_token: "another" })], [{}], { store })).status, "succeeded");
  assert.deepEqual(spent(api), ["refresh-0", "refresh-1", "another"]);
  await store.close();
});
