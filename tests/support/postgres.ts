import { existsSync, readdirSync } from "node:fs";
import { freePort } from "./ports.ts";
import { run, testsNeeding } from "./programs.ts";

/** Debian keeps the server's programs off the PATH. */
const VERSIONS = "/usr/lib/postgresql";
export const bin = [
  ...(existsSync(VERSIONS) ? readdirSync(VERSIONS) : []).map((version) => `${VERSIONS}/${version}/bin`),
  ...Deno.env.get("PATH").split(":"),
].find((folder) => existsSync(`${folder}/initdb`));

export const hasPostgres = bin !== undefined;
export const PASSWORD = "hunter2-s3cret";

export const postgresTest = testsNeeding("PostgreSQL", hasPostgres);

/** Servers refuse to run as root. */
export function serverUser() {
  return Deno.uid() === 0 ? { uid: +run("id", ["-u", "postgres"]), gid: +run("id", ["-g", "postgres"]) } : {};
}

/** A cluster of its own on loopback. `start` after `stop` brings it back on the same port with the same data. */
class PostgresServer {
  port = freePort();
  folder = Deno.makeTempDirSync({ prefix: "sohara-postgres-" });
  #user = serverUser();
  #settings;
  #isRunning = false;
  #databases = 0;

  constructor(settings) {
    if (!hasPostgres) throw new Error("PostgreSQL is not installed");
    const options = Object.entries(settings).map(([name, value]) => `-c ${name}='${value}'`);
    this.#settings = `-h 127.0.0.1 -p ${this.port} -k '' ${options.join(" ")}`;
    if (this.#user.uid) Deno.chownSync(this.folder, this.#user.uid, this.#user.gid);
    Deno.writeTextFileSync(`${this.folder}/password`, PASSWORD);
    this.#run("initdb", "-U", "sohara", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "-N");
  }

  /** Writes a file into the data folder, as the server's own. */
  write(name, text) {
    const path = `${this.folder}/data/${name}`;
    Deno.writeTextFileSync(path, text, { mode: 0o600 });
    if (this.#user.uid) Deno.chownSync(path, this.#user.uid, this.#user.gid);
  }

  #run(program, ...args) {
    run(`${bin}/${program}`, ["-D", "data", ...args], { cwd: this.folder, ...this.#user });
  }

  url(database = "postgres") {
    return `postgres://sohara:${PASSWORD}@127.0.0.1:${this.port}/${database}`;
  }

  /** Makes an empty database, and gives its URL. */
  newDatabase() {
    const name = `test${++this.#databases}`;
    psql(this.url(), `CREATE DATABASE ${name}`);
    return this.url(name);
  }

  start() {
    this.#run("pg_ctl", "start", "-l", "log", "-o", this.#settings);
    this.#isRunning = true;
    return this;
  }

  /** `immediate` is a crash, and `fast` a shutdown. */
  stop(mode = "immediate") {
    if (this.#isRunning) this.#run("pg_ctl", "stop", "-m", mode);
    this.#isRunning = false;
  }

  [Symbol.dispose]() {
    this.stop();
    Deno.removeSync(this.folder, { recursive: true });
  }
}

/** `using server = startPostgres({ settings: { wal_level: "logical" } })`. `files` go into the data folder. */
export function startPostgres({ isDurable = false, settings = {}, files = {} } = {}) {
  const server = new PostgresServer({ fsync: isDurable, ...settings });
  for (const [name, text] of Object.entries(files)) server.write(name, text);
  return server.start();
}

let shared;

/** One server for all the tests of a file, with the options of the first call. */
export function sharedPostgres(options) {
  if (!shared) addEventListener("unload", () => shared?.[Symbol.dispose]());
  return shared ??= startPostgres(options);
}

/** Runs SQL through PostgreSQL's own client, and gives a line per row, with `|` between the values. */
export function psql(url, sql) {
  const args = ["-XAtq", "-P", "null=NULL", "-v", "ON_ERROR_STOP=1", "-c", sql, url];
  return run(`${bin}/psql`, args, { env: { PGTZ: "UTC", PGCLIENTENCODING: "UTF8" } });
}
