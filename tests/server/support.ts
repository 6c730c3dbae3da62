import assert from "node:assert/strict";
import { defineStep, fromPlain, opt, RecordError, serve, toPlain } from "../../src/mod.ts";
import { scratch, SOHARA } from "../support/cli.ts";

/** Only a test that fails waits this long, so it is ample for a busy machine. */
const PATIENCE = 60_000;

/** Polls until the check passes, and gives its result. */
export async function eventually(check, milliseconds = PATIENCE) {
  for (const deadline = performance.now() + milliseconds;;) {
    try {
      return await check();
    } catch (error) {
      if (performance.now() > deadline) throw error;
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  }
}

export function linesOf(folder, name) {
  try {
    return folder.read(name).split("\n").slice(0, -1);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return [];
    throw error;
  }
}

export const recordsOf = (folder, name) => linesOf(folder, name).map((line) => JSON.parse(line));

/** Waits until the file has exactly these records. */
export const holds = (folder, name, records) => eventually(() => assert.deepEqual(recordsOf(folder, name), records));

/** A sink that makes one call for each record, as one that talks to a service does. */
export function callingSink(call) {
  return defineStep({
    kind: "sink",
    type: "call",
    summary: "",
    example: "",
    options: { concurrency: opt.integer().optional() },
    create: () => ({
      async process(batch, out) {
        await Promise.all(
          Array.from(
            batch.rows,
            (row) =>
              out.attempt(async () => await call(toPlain(batch.record(row)), batch.size)).catch((error) => {
                if (!(error instanceof RecordError)) throw error;
                out.fail(batch, row, error);
              }),
          ),
        );
      },
    }),
  });
}

/** Serves a scratch folder of flows in this process. */
export async function serving(files, options = {}) {
  const folder = scratch(files), logs = [];
  const start = () => serve(folder.cwd, { admin: "off", log: (entry) => logs.push(entry), ...options });
  let launched = await start().catch((error) => {
    folder[Symbol.dispose]();
    throw error;
  });
  const submit = (flow, records, more) => {
    const served = launched.server.flow(flow),
      trigger = more?.trigger ? served.trigger(more.trigger) : served.triggers[0];
    return served.submit(trigger, {
      records: records instanceof Uint8Array ? records : records.map((each) => fromPlain(each)),
      ...more,
    });
  };
  return {
    ...folder,
    logs,
    get server() {
      return launched.server;
    },
    get admin() {
      return launched.admin;
    },
    get worker() {
      return launched.worker;
    },
    submit,
    /** Fires a trigger, by default the flow's first, and gives the event's id and ending. */
    async send(flow, records, more) {
      const { id, ending } = await submit(flow, records, { waitFor: PATIENCE, ...more });
      return { id, ...await ending };
    },
    hasLogged: (pattern) => eventually(() => assert.match(logs.map(({ message }) => message).join("\n"), pattern)),
    async restart(whileStopped) {
      await launched.stop();
      await whileStopped?.();
      launched = await start();
    },
    async [Symbol.asyncDispose]() {
      await launched.stop();
      folder[Symbol.dispose]();
    },
  };
}

/** Starts `sohara serve .` as a real process, behind some shell commands if given, and resolves once it is ready. */
export async function spawnServer({ cwd }, { before = "" } = {}) {
  const args = ["-c", `${before}\nexec "$@"`, "sh", ...SOHARA, "serve", ".", "--admin", "0"];
  const child = new Deno.Command("sh", { args, cwd, stdin: "null", stdout: "null", stderr: "piped" }).spawn();
  let log = "", hasExited = false;
  const exited = child.stderr.pipeThrough(new TextDecoderStream()).pipeTo(
    new WritableStream({ write: (text) => void (log += text) }),
  )
    .then(() => child.status).finally(() => hasExited = true);
  await eventually(() => assert.ok(hasExited || log.includes('"ready"'), log));
  assert.ok(!hasExited, log);
  const { url, token } = JSON.parse(Deno.readTextFileSync(`${cwd}/.sohara/server/notice.json`));
  const request = async (method, path, body) => {
    const response = await fetch(`${url}/admin/${path}`, {
      method,
      body,
      headers: { Authorization: `Bearer ${token}` },
    });
    const text = await response.text();
    return { status: response.status, ...text && JSON.parse(text) };
  };
  const kill = async (signal = "SIGKILL") => {
    if (!hasExited) child.kill(signal);
    return (await exited).code;
  };
  return {
    url,
    log: () => log,
    request,
    fire: (trigger, record) => request("POST", `triggers/${trigger}/fire`, JSON.stringify(record)),
    flow: async (name) => (await request("GET", "status")).flows.find((flow) => flow.name === name),
    signal: (signal) => child.kill(signal),
    kill,
    [Symbol.asyncDispose]: () => kill(),
  };
}
