import { existsSync } from "node:fs";
import { freePort } from "./ports.ts";
import { PASSWORD } from "./postgres.ts";
import { run, testsNeeding } from "./programs.ts";

/** To test MySQL itself, set this variable to the folder of its `mysqld` and `mysql`. */
const MYSQL_BIN = Deno.env.get("SOHARA_TEST_MYSQL_BIN");

const find = (name) =>
  [...Deno.env.get("PATH").split(":"), "/usr/sbin"].map((folder) => `${folder}/${name}`).find((path) =>
    existsSync(path)
  );
const SERVER = MYSQL_BIN ? `${MYSQL_BIN}/mysqld` : find("mariadbd");
const CLIENT = MYSQL_BIN ? `${MYSQL_BIN}/mysql` : find("mariadb");

export const isMariaDb = !MYSQL_BIN;
export const hasMysql = SERVER !== undefined;

export const mysqlTest = testsNeeding("MariaDB", hasMysql);

function waitUntil(isDone, describe) {
  for (const end = Date.now() + 120_000; !isDone(); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20)) {
    if (Date.now() > end) throw new Error(describe());
  }
}

/** A server of its own on loopback. `start` after `stop` brings it back on the same port with the same data. */
class MysqlServer {
  port = freePort();
  folder = Deno.makeTempDirSync({ prefix: "sohara-mysql-" });
  socket = `${this.folder}/socket`;
  #args;
  #pid;
  #databases = 0;

  constructor(isDurable, settings) {
    if (!hasMysql) throw new Error("MariaDB is not installed");
    const { folder } = this, fast = isMariaDb ? ["--debug-no-sync", "--innodb-log-file-size=8M"] : ["--skip-log-bin"];
    const own = [
      `--datadir=${folder}/data`,
      `--tmpdir=${folder}`,
      ...Deno.uid() === 0 ? ["--user=root"] : [],
      ...isDurable ? [] : ["--innodb-flush-log-at-trx-commit=2", ...fast],
    ];
    if (isMariaDb) run("mariadb-install-db", ["--no-defaults", ...own, "--skip-test-db", "--skip-name-resolve"]);
    else run(SERVER, ["--no-defaults", ...own, "--initialize-insecure"]);
    Deno.writeTextFileSync(
      `${folder}/init.sql`,
      `CREATE USER IF NOT EXISTS sohara IDENTIFIED BY '${PASSWORD}';\nGRANT ALL ON *.* TO sohara WITH GRANT OPTION;\n`,
    );
    this.#args = [
      "--no-defaults",
      ...own,
      ...["--bind-address=127.0.0.1", `--port=${this.port}`, `--socket=${this.socket}`, "--skip-name-resolve"],
      ...[`--init-file=${folder}/init.sql`, `--pid-file=${folder}/pid`, ...isMariaDb ? [] : ["--mysqlx=OFF"]],
      isMariaDb ? "--max-recursive-iterations=100000" : "--cte-max-recursion-depth=100000",
      "--max-allowed-packet=4M",
      // In a zone of its own, so that nothing passes only because the server is in UTC.
      "--default-time-zone=+02:00",
      ...settings,
    ];
  }

  url(database = "mysql") {
    return `mysql://sohara:${PASSWORD}@127.0.0.1:${this.port}/${database}`;
  }

  /** Makes an empty database, and gives its URL. */
  newDatabase() {
    const name = `test${++this.#databases}`;
    mysql(this.url(), `CREATE DATABASE ${name} CHARACTER SET utf8mb4`);
    return this.url(name);
  }

  start() {
    // As the child of a shell, it may outlast the test that starts it.
    const script = '"$@" > log 2>&1 < /dev/null & echo $!';
    this.#pid = Number(run("sh", ["-c", script, "sh", SERVER, ...this.#args], { cwd: this.folder }));
    const log = () => existsSync(`${this.folder}/log`) ? Deno.readTextFileSync(`${this.folder}/log`) : "";
    waitUntil(() => {
      if (!this.#isAlive()) throw new Error(`the server did not start: ${log()}`);
      return log().includes("ready for connections");
    }, log);
    return this;
  }

  /** SIGKILL is a crash, and SIGTERM a shutdown. */
  stop(signal = "SIGKILL") {
    if (!this.#isAlive()) return;
    Deno.kill(this.#pid, signal);
    waitUntil(() => !this.#isAlive(), () => "the server did not stop");
    Deno.removeSync(`${this.folder}/log`);
    this.#pid = undefined;
  }

  /** A process whose threads have all ended may wait long for someone to reap it. */
  #isAlive() {
    if (this.#pid === undefined) return false;
    const { stdout } = new Deno.Command("ps", { args: ["-o", "stat=", "-p", `${this.#pid}`] }).outputSync();
    return /^\s*([^Z\s]|Z\S*l)/.test(new TextDecoder().decode(stdout));
  }

  [Symbol.dispose]() {
    this.stop();
    Deno.removeSync(this.folder, { recursive: true });
  }
}

/** `using server = startMysql()`. `settings` are arguments of the server, such as `--ssl-cert=…`. */
export function startMysql({ isDurable = false, settings = [] } = {}) {
  return new MysqlServer(isDurable, settings).start();
}

let shared;

/** One server for all the tests of a file. */
export function sharedMysql() {
  if (!shared) addEventListener("unload", () => shared?.[Symbol.dispose]());
  return shared ??= startMysql();
}

/** The arguments with which the server's own client connects to this URL. */
export function clientCommand(url) {
  const { hostname, port, username, password, pathname } = new URL(url);
  return [CLIENT, "--no-defaults", `-h${hostname}`, `-P${port}`, `-u${username}`, `-p${password}`, pathname.slice(1)];
}

/** Runs SQL through that client, in UTC and with names in double quotes. It gives a line per row, as `psql` does. */
export function mysql(url, sql) {
  const [program, ...args] = clientCommand(url);
  const settings = "SET time_zone = '+00:00', sql_mode = concat(@@sql_mode, ',ANSI_QUOTES');";
  return run(program, [...args, "-BNr", "--default-character-set=utf8mb4", "-e", settings + sql]).replaceAll("\t", "|");
}
