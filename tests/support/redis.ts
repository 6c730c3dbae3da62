import { freePort } from "./ports.ts";
import { run, testsNeeding } from "./programs.ts";

/** `REDIS_SERVER=valkey-server` runs the same tests on Valkey. */
const PROGRAM = Deno.env.get("REDIS_SERVER") ?? "redis-server";
const isInstalled = await new Deno.Command(PROGRAM, { args: ["-v"] }).output().then(() => true, () => false);

export const redisTest = testsNeeding("redis-server", isInstalled);

/** One server on loopback. `start` after `kill` brings it back on the same port with the same data. */
class RedisServer {
  folder = Deno.makeTempDirSync({ prefix: "sohara-redis-" });
  log = "";
  #settings;
  #child;
  #exited;

  constructor({ port = freePort(), ...settings }) {
    this.port = port;
    this.url = `redis://127.0.0.1:${port}`;
    const safe = { appendonly: "yes", appendfsync: "always", save: "" };
    this.#settings = { bind: "127.0.0.1", port, dir: this.folder, ...safe, ...settings };
  }

  get pid() {
    return this.#child.pid;
  }

  /** The `adapter` of a sohara.yaml that keeps its store here. */
  adapter(config = {}) {
    return { name: "redis", config: { url: this.url, ...config } };
  }

  /** It resolves once the log has the text `until`. */
  async start(until = "Ready to accept connections") {
    this.log = "";
    const args = Object.entries(this.#settings).flatMap((
      [name, value],
    ) => [`--${name}`, ...[value].flat().map(String)]);
    this.#child = new Deno.Command(PROGRAM, { args, stdout: "piped" }).spawn();
    const ready = Promise.withResolvers();
    this.#exited = (async () => {
      for await (const text of this.#child.stdout.pipeThrough(new TextDecoderStream())) {
        if ((this.log += text).includes(until)) ready.resolve();
      }
      await this.#child.status;
      this.#child = undefined;
      ready.reject(new Error(`${PROGRAM} did not start:\n${this.log}`));
    })();
    await ready.promise;
    return this;
  }

  /** Runs a command with redis-cli, and gives what that prints. */
  cli(...args) {
    return run("redis-cli", ["-h", "127.0.0.1", "-p", String(this.port), ...args.map(String)]);
  }

  signal(name) {
    this.#child?.kill(name);
  }

  async kill() {
    this.signal("SIGKILL");
    await this.#exited;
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
