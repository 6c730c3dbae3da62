import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { StoreUnavailableError } from "../../src/contracts/store.ts";
import { openStore } from "../../src/store/mod.ts";
import { connectTo } from "../../src/store/nats/connect.ts";
import { scratch, shell } from "../support/cli.ts";
import { pause } from "./contract.ts";

// The client has no listener on its socket between the server's greeting and the TLS handshake, while it reads the
// certificates. A pipe in place of one holds it there. Without `nats/sockets.ts` the reset is an uncaught error.
Deno.test("nats: a reset while the client has no listener on its socket fails the call, and not the process", async () => {
  using folder = scratch();
  await shell("mkfifo ca.pem", folder);
  await using server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const config = { servers: [`127.0.0.1:${server.address().port}`], tls: { ca: folder.path("ca.pem") } };
  const resetting = once(server, "connection").then(async ([socket]) => {
    socket.write('INFO {"tls_required":true}\r\n');
    using _beingRead = await Deno.open(config.tls.ca, { write: true });
    socket.resetAndDestroy();
    await pause(100);
  });
  await Promise.all([resetting, assert.rejects(openStore({ name: "nats", config }), StoreUnavailableError)]);
});

// The client flushes before it closes a socket, and removes its listeners before the write's error is emitted.
Deno.test("nats: a reset just before the client closes or replaces its socket does not end the process", async () => {
  let latest;
  await using server = createServer((socket) => {
    (latest = socket).on("error", () => {}).on("data", () => socket.write("PONG\r\n"));
    socket.write('INFO {"version":"2.10.0","proto":1,"max_payload":1048576}\r\n');
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  for (const action of ["reconnect", "close"]) {
    const { connection } = await connectTo({ servers: [`127.0.0.1:${server.address().port}`] });
    latest.resetAndDestroy();
    connection.publish("subject", "unsent");
    // The client starts its write in a microtask.
    await Promise.resolve();
    await connection[action]();
    await pause(10);
    await connection.close();
    assert.ok(connection.isClosed());
    latest.destroy();
  }
});
