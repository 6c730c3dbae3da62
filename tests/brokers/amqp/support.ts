import { Buffer } from "node:buffer";
import { createConnection, createServer } from "node:net";
import { connect } from "amqplib";
import { certificateFolder } from "../../support/certificates.ts";
import { freePort } from "../../support/ports.ts";
import { startRabbitMq } from "../../support/rabbitmq.ts";

export const MAX_MESSAGE_SIZE = 1 << 20;

const BASIC_ACK = Buffer.from([0, 0, 0, 13, 0, 60, 0, 80]);

let shared;

/** One server for all tests, as it takes seconds to start. Its `certificates` has ca, other-ca and server. */
export function rabbitMq() {
  return shared ??= (async () => {
    const certificates = certificateFolder(), path = (name) => `${certificates.cwd}/${name}`;
    for (const name of ["ca", "other-ca"]) certificates.selfSigned(name);
    certificates.issue("server", { by: "ca", extensions: "subjectAltName=IP:127.0.0.1" });
    const server = await startRabbitMq({
      settings: { max_message_size: MAX_MESSAGE_SIZE },
      tls: { ca: path("ca.crt"), cert: path("server.crt"), key: path("server.key") },
    });
    addEventListener("unload", () => (server[Symbol.dispose](), certificates[Symbol.dispose]()));
    return Object.assign(server, { certificates });
  })();
}

/** A new durable queue for `await using`, and a bare client's view of it. */
export async function newQueue(args = {}) {
  const server = await rabbitMq(), queue = `queue-${crypto.randomUUID()}`, url = [server.url];
  const withChannel = async (task, create = "createConfirmChannel") => {
    const connection = await connect(server.url, { noDelay: true });
    try {
      return await task(await connection[create]());
    } finally {
      await connection.close().catch(() => {});
    }
  };
  await withChannel((channel) => channel.assertQueue(queue, { durable: true, arguments: args }));
  return {
    ...{ server, queue, url, withChannel, options: { url, queue } },
    publish: (bodies, optionsOf = () => ({})) =>
      withChannel((channel) => {
        bodies.forEach((body, i) =>
          channel.sendToQueue(queue, Buffer.from(String(body)), { persistent: true, ...optionsOf(i) })
        );
        return channel.waitForConfirms();
      }),
    count: () => withChannel(async (channel) => (await channel.checkQueue(queue)).messageCount),
    drain: () =>
      withChannel(async (channel) => {
        const messages = [];
        for (let message; (message = await channel.get(queue, { noAck: true }));) messages.push(message);
        return messages;
      }),
    [Symbol.asyncDispose]: () => withChannel((channel) => channel.deleteQueue(queue)),
  };
}

/** A way to the server for `using`, which can break its connections or stop passing their bytes on. */
export function proxyTo(server) {
  const pairs = [], port = freePort();
  let toCut = 0;
  const listener = createServer((near) => {
    const far = createConnection({ host: "127.0.0.1", port: server.port, noDelay: true });
    near.on("data", (bytes) => bytes.includes(BASIC_ACK) && toCut-- > 0 && cut());
    for (const [from, to] of [[near, far], [far, near]]) pairs.push([from, from.on("error", () => {}).pipe(to)]);
  }).listen(port, "127.0.0.1");
  const cut = () => pairs.splice(0).forEach(([socket]) => socket.destroy());
  return {
    url: server.url.replace(`:${server.port}`, `:${port}`),
    cut,
    /** So many acknowledgements break the connection, and don't reach the server. */
    cutAcknowledgements: (count) => toCut = count,
    freeze: () => (listener.close(), pairs.forEach(([from, to]) => from.unpipe(to))),
    [Symbol.dispose]: () => (listener.close(), cut()),
  };
}
