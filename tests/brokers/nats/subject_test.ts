import assert from "node:assert/strict";
import adapter from "../../../src/brokers/nats/mod.ts";
import { covers } from "../../../src/brokers/nats/options.ts";
import { eventually, recordsOf } from "../../server/support.ts";
import { certificateFolder } from "../../support/certificates.ts";
import { scratch, sohara } from "../../support/cli.ts";
import { natsTest, startNats } from "../../support/nats.ts";
import { contextOf, Member } from "../member.ts";
import { natsWithClient } from "./support.ts";

/** Sends messages whose ids are their bodies, and gives the messages of the refusals by index. */
async function send(options, messages) {
  const producer = adapter.produce(options, contextOf());
  const all = messages.map(([topic, id, headers]) => ({ topic, id, headers, body: new TextEncoder().encode(id) }));
  const refusals = await producer.send(all, AbortSignal.timeout(60_000)).finally(() => producer.close());
  return Object.fromEntries(Array.from(refusals, ([index, { message }]) => [index, message]));
}

Deno.test("a pattern covers a subject only if it matches all that the subject does", () => {
  for (const pair of ["a a", "a.* a.b", "a.* a.*", "a.> a.*.c", "a.> a.>", "> a"]) {
    assert.ok(covers(...pair.split(" ")), pair);
  }
  for (const pair of ["a a.b", "a.* a", "a.> a", "a.* a.>", "a.b a.*", "a.*.> a"]) {
    assert.ok(!covers(...pair.split(" ")), pair);
  }
});

natsTest("members of a group share a plain subject, and are told that it keeps nothing", async () => {
  await using server = await startNats({ jetstream: false });
  const options = { servers: [server.url], subject: "a.*" }, logs = [], stop = new AbortController();
  await using first = await Member.join(adapter, options, { group: "g", log: (_, message) => logs.push(message) });
  await using second = await Member.join(adapter, options, { group: "g", member: "1" });
  const following = [first, second].map((member) => member.follow(stop.signal));
  const bodies = Array.from({ length: 200 }, (_, index) => String(index));
  assert.deepEqual(await send(options, bodies.map((body) => ["a.b", body])), {});
  await eventually(() => assert.deepEqual([...first.bodies, ...second.bodies].sort((a, b) => a - b), bodies));
  assert.ok(first.bodies.length > 0 && second.bodies.length > 0);
  assert.match(logs[0], /no stream of NATS at .* captures a\.\*, so a crash or an outage loses messages/);

  await server.kill();
  await server.start();
  await eventually(() => assert.match(first.missing.join(), /^there was no connection from 20.* to 20/));
  stop.abort();
  await Promise.all(following);
});

natsTest("what a slow flow has no room for is counted", async () => {
  await using nats = await natsWithClient({ jetstream: false });
  await using member = await Member.join(adapter, { servers: nats.servers, subject: "a" });
  for (let count = 0; count < 80; count++) {
    nats.client.publish("a", new Uint8Array(1 << 20));
    await nats.client.flush();
  }
  const dropped = () =>
    member.missing.reduce((sum, text) => sum + Number(/^(\d+) messages were dropped/.exec(text)[1]), 0);
  while (member.messages.length + dropped() < 80) assert.ok(await member.round());
  assert.equal(member.messages.length + dropped(), 80);
  assert.ok(dropped() > 0);
});

natsTest("a stream keeps one message of each id, and a bad one fails alone", async () => {
  await using nats = await natsWithClient();
  await nats.addStream("s", { max_msgs: 2, discard: "new" });
  const { servers } = nats;
  const refusals = await send({ servers }, [
    ["s.a", "0"],
    ["s.a", "0"],
    ["s.a b", "2"],
    ["s.*", "3"],
    ["$JS.API.STREAM.DELETE.s", "4"],
    ["s.a", "5", { a: "b\r\nNats-Msg-Id: 0" }],
    ["plain", "6"],
    ["s.b", "7"],
    ["s.b", "8"],
  ]);
  assert.deepEqual(Object.keys(refusals), ["2", "3", "4", "5", "8"]);
  assert.match(refusals[8], /the stream s did not take a message for s.b: maximum messages exceeded/);
  assert.deepEqual((await nats.messagesOf("s")).map(({ headers }) => headers.get("Nats-Msg-Id")), ["0", "7"]);
  assert.match((await send({ servers, stream: "s" }, [["plain", "9"]]))[0], /the stream s has only s\.>/);
  assert.match((await send({ servers, jetstream: true }, [["plain", "9"]]))[0], /no stream captures it/);
});

natsTest("logins, permissions and TLS are checked", async () => {
  using certificates = certificateFolder();
  for (const name of ["ca", "other-ca"]) certificates.selfSigned(name);
  certificates.issue("server", { by: "ca", extensions: "subjectAltName=IP:127.0.0.1" });
  await using server = await startNats({
    config: `tls { cert_file: "${certificates.path("server.crt")}", key_file: "${certificates.path("server.key")}" }
      authorization { users: [
        { user: ana, password: s3cret, permissions: { publish: { deny: [closed] }, subscribe: { deny: [closed] } } }
        { user: bo, password: s3cret, permissions: { publish: [open] } }
      ] }`,
  });
  const tls = { ca: certificates.read("ca.crt") }, messages = [["open", "0"], ["closed", "1"]];
  const at = (login, host = "127.0.0.1") => ({ servers: [`tls://${login}@${host}:${server.port}`], tls });
  assert.deepEqual(await send(at("ana:s3cret"), messages), {
    1: "the user may not publish to closed. Check its permissions",
  });
  await assert.rejects(Member.join(adapter, { ...at("ana:s3cret"), subject: "closed" }), /Permissions Violation/);
  await assert.rejects(send(at("bo:s3cret"), messages), /set `jetstream: false`/);
  assert.deepEqual(Object.keys(await send({ ...at("bo:s3cret"), jetstream: false }, messages)), ["1"]);
  const otherCa = { ...at("ana:s3cret"), tls: { ca: certificates.read("other-ca.crt") } };
  for (const options of [at("ana:not-s3cret"), at("ana:s3cret", "localhost"), otherCa]) {
    await assert.rejects(
      send(options, messages),
      ({ message }) => /^can't connect to NATS/.test(message) && !/s3cret/.test(message),
    );
  }
});

natsTest("a run loads a file into a stream, and dumps some of its subjects", async () => {
  await using nats = await natsWithClient();
  await nats.addStream("s");
  const servers = nats.server.url, map = { subject: 'meta("topic")', offset: 'meta("offset")', a: 'meta("headers.a")' };
  using folder = scratch({
    "in.csv": "n,country\n1,de\n2,fr\n3,de\n",
    "load.yaml": JSON.stringify({
      steps: [{ file: "in.csv" }, {
        kind: "sink",
        type: "nats",
        servers,
        subject: "s.${country}.new",
        headers: { a: "n${n}" },
      }],
    }),
    "dump.yaml": JSON.stringify({
      steps: [{ kind: "source", type: "nats", servers, subject: "s.de.*" }, { map }, { file: "out.jsonl" }],
    }),
  });
  for (const flow of ["load.yaml", "dump.yaml"]) {
    const { code, stderr } = await sohara(["run", flow], folder);
    assert.equal(code, 0, stderr);
  }
  const expected = [1, 3].map((n) => ({ n, country: "de", subject: "s.de.new", offset: n, a: `n${n}` }));
  assert.deepEqual(recordsOf(folder, "out.jsonl"), expected);
  assert.deepEqual(await nats.manager.consumers.list("s").next(), []);
});
