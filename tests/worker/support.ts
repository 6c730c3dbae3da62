import { join } from "node:path";
import { connect } from "../../src/worker/mod.ts";
import { serving } from "../server/support.ts";
import { ROOT } from "../support/cli.ts";
import { freePort } from "../support/ports.ts";

export const TOKEN = "the-worker-token";

/** A server that keeps its port through restarts. `connect` makes workers, which are closed with it. */
export async function withWorkers(files) {
  const port = freePort(), url = `http://127.0.0.1:${port}`, workers = [];
  const server = await serving(files, { admin: `127.0.0.1:${port}`, port: 0, workerToken: TOKEN });
  const dispose = server[Symbol.asyncDispose];
  return Object.assign(server, {
    url,
    connect(options) {
      const logs = [], worker = connect({ name: "w", url, token: TOKEN, log: (line) => logs.push(line), ...options });
      workers.push(worker);
      return Object.assign(worker, { logs });
    },
    async api(method, path, body) {
      const headers = { Authorization: `Bearer ${server.admin.token}` };
      return await (await fetch(`${url}/admin/${path}`, { method, headers, body })).text();
    },
    async [Symbol.asyncDispose]() {
      await Promise.all(workers.map((worker) => worker.close({ timeout: 0 })));
      await dispose();
    },
  });
}

/** Puts the client where Node.js and Deno find it as `sohara/worker` from this folder. */
export async function installClient(folder) {
  const target = join(folder, "node_modules/sohara");
  const args = ["bundle", "--quiet", `--output=${target}/dist/worker.js`, "src/worker/mod.ts"];
  const { success, stderr } = await new Deno.Command(Deno.execPath(), { args, cwd: ROOT }).output();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  Deno.copyFileSync(join(ROOT, "package.json"), join(target, "package.json"));
  Deno.writeTextFileSync(join(folder, "package.json"), '{ "dependencies": { "sohara": "*" } }');
}
