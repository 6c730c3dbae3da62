import { freePort } from "./ports.ts";
import { testsNeeding } from "./programs.ts";
import { SpawnedServer } from "./spawned_server.ts";

const isInstalled = await new Deno.Command("nats-server", { args: ["-v"] }).output().then(() => true, () => false);

export const natsTest = testsNeeding("nats-server", isInstalled);

/** One JetStream server on loopback. `start` after `kill` brings it back on the same port with the same data. */
class NatsServer extends SpawnedServer {
  port = freePort();
  url = `nats://127.0.0.1:${this.port}`;
  folder = Deno.makeTempDirSync({ prefix: "sohara-nats-" });
  #args;

  constructor(args, config) {
    super();
    if (config) Deno.writeTextFileSync(`${this.folder}/config`, config);
    if (config) args = ["-c", `${this.folder}/config`, ...args];
    this.#args = ["-a", "127.0.0.1", "-p", String(this.port), "-sd", this.folder, ...args];
  }

  /** The `adapter` of a sohara.yaml that keeps its store here. */
  adapter(config = {}) {
    return { name: "nats", config: { servers: [this.url], ...config } };
  }

  start() {
    return this.spawn("nats-server", { args: this.#args, logsTo: "stderr", ready: "Server is ready" });
  }

  async [Symbol.asyncDispose]() {
    await this.kill();
    await Deno.remove(this.folder, { recursive: true });
  }
}

/** `await using server = await startNats()`, then connect to `server.url`. `config` is the text of its file. */
export function startNats({ args = [], jetstream = true, config } = {}) {
  return new NatsServer(jetstream ? ["--jetstream", ...args] : args, config).start();
}

/** `await using cluster = await startNatsCluster()`. Server i of `cluster.servers` is named `n<i>`. */
export async function startNatsCluster(size = 3, config) {
  const routes = Array.from({ length: size }, () => `nats://127.0.0.1:${freePort()}`);
  const servers = await Promise.all(
    routes.map((route, i) =>
      startNats({
        args: ["-n", `n${i}`, "--cluster_name", "test", "--cluster", route, "--routes", routes.join(",")],
        config,
      })
    ),
  );
  return {
    servers,
    urls: servers.map(({ url }) => url),
    async [Symbol.asyncDispose]() {
      await Promise.all(servers.map((server) => server[Symbol.asyncDispose]()));
    },
  };
}
