import { existsSync } from "node:fs";
import { freePort } from "./ports.ts";
import { run, testsNeeding } from "./programs.ts";

/** Debian's commands on the PATH switch to the system's own user and data, so those behind them are taken. */
const bin = ["/usr/lib/rabbitmq/bin", ...Deno.env.get("PATH").split(":")]
  .find((folder) => existsSync(`${folder}/rabbitmq-server`));

export const hasRabbitMq = bin !== undefined;
export const PASSWORD = "hunter2-s3cret";

export const rabbitMqTest = testsNeeding("RabbitMQ", hasRabbitMq);

/** One scheduler of each kind, none of which spins while it waits. */
const LIGHT = "+S 1:1 +SDcpu 1:1 +SDio 2 +sbwt none +sbwtdcpu none +sbwtdio none +P 65536 +Q 4096";
const LOOPBACK = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}";

/** A node of its own on loopback. `start` after `stop` brings it back on the same ports with the same data. */
class RabbitMqServer {
  port = freePort();
  tlsPort = freePort();
  url = `amqp://sohara:${PASSWORD}@127.0.0.1:${this.port}`;
  folder = Deno.makeTempDirSync({ prefix: "sohara-rabbitmq-" });
  log = "";
  #env;
  #epmd;
  #child;
  #exited;

  constructor({ settings, tls, isLight = true }) {
    if (!hasRabbitMq) throw new Error("RabbitMQ is not installed");
    const all = {
      "listeners.tcp.1": `127.0.0.1:${this.port}`,
      "default_user": "sohara",
      "default_pass": PASSWORD,
      "log.console": true,
      "log.file": false,
      ...tls && {
        "listeners.ssl.1": `127.0.0.1:${this.tlsPort}`,
        "ssl_options.cacertfile": tls.ca,
        "ssl_options.certfile": tls.cert,
        "ssl_options.keyfile": tls.key,
      },
      ...settings,
    };
    const lines = Object.entries(all).map(([name, value]) => `${name} = ${value}\n`);
    Deno.writeTextFileSync(`${this.folder}/rabbitmq.conf`, lines.join(""));
    Deno.writeTextFileSync(`${this.folder}/plugins`, "[].");
    Deno.writeTextFileSync(`${this.folder}/env`, "");
    this.#env = {
      HOME: this.folder,
      ERL_EPMD_ADDRESS: "127.0.0.1",
      ERL_EPMD_PORT: String(freePort()),
      RABBITMQ_NODENAME: "test@localhost",
      RABBITMQ_DIST_PORT: String(freePort()),
      RABBITMQ_CONF_ENV_FILE: `${this.folder}/env`,
      RABBITMQ_CONFIG_FILE: `${this.folder}/rabbitmq.conf`,
      RABBITMQ_ADVANCED_CONFIG_FILE: `${this.folder}/advanced.config`,
      RABBITMQ_ENABLED_PLUGINS_FILE: `${this.folder}/plugins`,
      RABBITMQ_MNESIA_BASE: `${this.folder}/data`,
      RABBITMQ_LOG_BASE: `${this.folder}/log`,
      RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: `${isLight ? LIGHT : ""} ${LOOPBACK}`,
      // With this the script becomes the Erlang machine, which signals then reach.
      RUNNING_UNDER_SYSTEMD: "true",
    };
  }

  async start() {
    const env = this.#env;
    // A node that finds no port mapper starts one as a daemon, which would outlive the tests.
    this.#epmd ??= new Deno.Command("epmd", { env, stdout: "null", stderr: "null" }).spawn();
    this.log = "";
    this.#child = new Deno.Command(`${bin}/rabbitmq-server`, { env, cwd: this.folder, stdin: "null", stdout: "piped" })
      .spawn();
    const ready = Promise.withResolvers();
    this.#exited = (async () => {
      for await (const text of this.#child.stdout.pipeThrough(new TextDecoderStream())) {
        if ((this.log += text).includes("Server startup complete")) ready.resolve();
      }
      await this.#child.status;
      this.#child = undefined;
      ready.reject(new Error(`RabbitMQ did not start:\n${this.log}`));
    })();
    await ready.promise;
    return this;
  }

  /** Runs `rabbitmqctl`, which takes about a second. */
  control(...args) {
    const port = String(freePort());
    const env = {
      ...this.#env,
      RABBITMQ_CTL_ERL_ARGS: `${LIGHT} ${LOOPBACK}`,
      RABBITMQ_CTL_DIST_PORT_MIN: port,
      RABBITMQ_CTL_DIST_PORT_MAX: port,
    };
    return run(`${bin}/rabbitmqctl`, ["-q", ...args], { env, cwd: this.folder });
  }

  signal(name) {
    this.#child?.kill(name);
  }

  /** `SIGKILL` is a crash, and `SIGTERM` a shutdown. */
  async stop(signal = "SIGKILL") {
    this.signal(signal);
    await this.#exited;
  }

  /** Does not wait for the processes to end, so that it can run as the tests exit. */
  [Symbol.dispose]() {
    this.signal("SIGKILL");
    this.#epmd?.kill("SIGKILL");
    Deno.removeSync(this.folder, { recursive: true });
  }

  async [Symbol.asyncDispose]() {
    await this.stop();
    this[Symbol.dispose]();
    await this.#epmd?.status;
  }
}

/** `await using server = await startRabbitMq()`. `settings` go into rabbitmq.conf, and `tls` has `ca`, `cert` and `key`. */
export async function startRabbitMq(options = {}) {
  const server = new RabbitMqServer(options);
  try {
    return await server.start();
  } catch (error) {
    await server[Symbol.asyncDispose]();
    throw error;
  }
}
