import { existsSync } from "node:fs";
import { freePort } from "./ports.ts";
import { hasPostgres, PASSWORD, serverUser } from "./postgres.ts";
import { testsNeeding } from "./programs.ts";

const program = [...Deno.env.get("PATH").split(":"), "/usr/sbin"].map((folder) => `${folder}/pgbouncer`).find(
  existsSync,
);

export const pgbouncerTest = testsNeeding("PgBouncer", program && hasPostgres);

/** `await using pooler = await startPgBouncer(server, { pool_mode: "session" })`. `via` leads a URL through it. */
export async function startPgBouncer(server, settings = {}) {
  const port = freePort(), folder = Deno.makeTempDirSync({ prefix: "sohara-pgbouncer-" });
  const all = {
    listen_addr: "127.0.0.1",
    listen_port: port,
    unix_socket_dir: "",
    auth_type: "scram-sha-256",
    auth_file: "users",
    admin_users: "sohara",
    pool_mode: "transaction",
    log_connections: 0,
    log_disconnections: 0,
    ...settings,
  };
  const lines = Object.entries(all).map(([name, value]) => `${name} = ${value}\n`).join("");
  Deno.chmodSync(folder, 0o755);
  Deno.writeTextFileSync(`${folder}/users`, `"sohara" "${PASSWORD}"\n`);
  Deno.writeTextFileSync(`${folder}/ini`, `[databases]\n* = host=127.0.0.1 port=${server.port}\n[pgbouncer]\n${lines}`);
  const child = new Deno.Command(program, { args: ["ini"], cwd: folder, stderr: "piped", ...serverUser() }).spawn();
  const up = Promise.withResolvers();
  const logged = (async () => {
    let log = "";
    for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) {
      if ((log += text).includes("process up")) up.resolve();
    }
    up.reject(new Error(`pgbouncer failed: ${log}`));
  })();
  await up.promise;
  return {
    port,
    via: (url) => url.replace(`:${server.port}/`, `:${port}/`),
    async [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      await Promise.all([child.status, logged]);
      Deno.removeSync(folder, { recursive: true });
    },
  };
}
