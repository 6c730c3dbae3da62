import { freePort } from "./ports.ts";
import { run, testsNeeding } from "./programs.ts";
import { SpawnedServer } from "./spawned_server.ts";

/** `REDIS_SERVER=valkey-server` runs the same tests on Valkey. */
const PROGRAM = Deno.env.get("REDIS_SERVER") ?? "redis-server";
const isInstalled = await new Deno.Command(PROGRAM, { args: ["-v"] }).output().then(() => true, () => false);

export const redisTest = testsNeeding("redis-server", isInstalled);

/** One server on loopback. `start` after `kill` brings it back on the same port with the same data. */
class RedisServer extends SpawnedServer {
  folder = Deno.makeTempDirSync({ prefix: "sohara-redis-" });
  #settings;

  constructor({ port = freePort(), ...settings }) {
    super();
    this.port = port;
    this.url = `redis://127.0.0.1:${port}`;
    const safe = { appendonly: "yes", appendfsync: "always", save: "" };
    this.#settings = { bind: "127.0.0.1", port, dir: this.folder, ...safe, ...settings };
  }

  /** The `adapter` of a sohara.yaml that keeps its store here. */
  adapter(config = {}) {
    return { name: "redis", config: { url: this.url, ...config } };
  }

  /** It resolves once the log has the text `ready`. */
  start(ready = "Ready to accept connections") {
    const args = Object.entries(this.#settings).flatMap((
      [name, value],
    ) => [`--${name}`, ...[value].flat().map(String)]);
    return this.spawn(PROGRAM, { args, logsTo: "stdout", ready, stderr: "inherit" });
  }

  /** Runs a command with redis-cli, and gives what that prints. */
  cli(...args) {
    return run("redis-cli", ["-h", "127.0.0.1", "-p", String(this.port), ...args.map(String)]);
  }

  async [Symbol.asyncDispose]() {
    await this.kill();
    await Deno.remove(this.folder, { recursive: true });
  }
}

/** `await using server = await startRedis()`. It syncs every write, unless `settings` of redis.conf say otherwise. */
export function startRedis(settings = {}) {
  return new RedisServer(settings).start();
}
