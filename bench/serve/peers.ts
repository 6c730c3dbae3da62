// The same job on Sohara and on Node-RED: take a webhook, set a field, append the record to a file.
import { existsSync, rmSync } from "node:fs";
import { freePort } from "../../tests/support/ports.ts";
import { DATA, quote, shell } from "../measure.ts";
import { serve, ServerProcess } from "./process.ts";

export interface Peer extends AsyncDisposable {
  server: ServerProcess;
  /** Holds its flows, its data and events.jsonl. */
  folder: string;
  url: string;
}

export interface SoharaPeer extends Peer {
  admin: { url: string; token: string };
}

const NODE_RED = "node-red@4.1";

export const TAG = "{ type: add_field, field: via, value: webhook }";
export const WRITE = "{ kind: sink, type: file, path: events.jsonl }";

export function flow(trigger: string, ...steps: string[]): string {
  return `triggers: [{ ${trigger} }]\nsteps: [${steps}]`;
}

export const HOOK = "id: hook, type: http, path: /webhook";

export const REPLY = flow(HOOK, TAG, WRITE, "{ type: respond, body: { id: id } }");

const NODE_RED_FLOW = [
  { id: "tab", type: "tab" },
  { id: "hook", type: "http in", method: "post", url: "/webhook", wires: [["set"]] },
  {
    id: "set",
    type: "change",
    rules: [{ t: "set", p: "payload.via", pt: "msg", to: "webhook", tot: "str" }],
    wires: [["file", "reply"]],
  },
  {
    id: "file",
    type: "file",
    filename: "events.jsonl",
    filenameType: "str",
    appendNewline: true,
    overwriteFile: "false",
    wires: [[]],
  },
  { id: "reply", type: "http response", statusCode: "202", wires: [] },
].map((node) => node.type === "tab" ? node : { z: "tab", x: 0, y: 0, ...node });

const NODE_RED_SETTINGS = {
  uiHost: "127.0.0.1",
  uiPort: 0,
  flowFile: "flows.json",
  httpAdminRoot: false,
  apiMaxLength: "11mb",
  disableEditor: true,
  telemetry: { enabled: false, updateNotification: false },
  editorTheme: { palette: { catalogues: [] } },
  externalModules: { autoInstall: false, palette: { allowInstall: false } },
};

/** A new folder on the disk that is being measured. */
export function folderWith(files: Record<string, string>): string {
  const folder = Deno.makeTempDirSync({ dir: DATA, prefix: "serve-" });
  for (const [name, text] of Object.entries(files)) Deno.writeTextFileSync(`${folder}/${name}`, text);
  return folder;
}

/** `flows` are served beside webhook.yaml, or in its place. */
export async function startSohara(flows: Record<string, string> = {}): Promise<SoharaPeer> {
  const folder = folderWith({ "webhook.yaml": flow(HOOK, TAG, WRITE), ...flows });
  const address = `127.0.0.1:${freePort()}`, token = crypto.randomUUID();
  const server = serve(folder, address, { SOHARA_ADMIN_TOKEN: token });
  return { ...await peerOf(server, folder, server.url()), admin: { url: `http://${address}`, token } };
}

export function startNodeRed(): Promise<Peer> {
  const folder = folderWith({
    "flows.json": JSON.stringify(NODE_RED_FLOW),
    "settings.js": `module.exports = ${JSON.stringify(NODE_RED_SETTINGS)};`,
  });
  const program = `${DATA}/node-red/node_modules/node-red/red.js`;
  if (!existsSync(program)) shell(`npm install --prefix ${quote(DATA)}/node-red --no-audit --no-fund ${NODE_RED}`);
  const args = [program, "--userDir", folder, "--settings", `${folder}/settings.js`, "--no-telemetry"];
  const streams = { stdin: "piped", stdout: "piped", stderr: "piped" } as const;
  const server = new ServerProcess(new Deno.Command("node", { args, cwd: folder, ...streams }).spawn());
  const url = server.printed(/(Started flows)/).then(() => server.printed(/running at (http:\S+)\s/));
  return peerOf(server, folder, url.then((root) => new URL("/webhook", root).href));
}

async function peerOf(server: ServerProcess, folder: string, url: Promise<string>): Promise<Peer> {
  const dispose = async () => {
    await server.stop("SIGKILL");
    rmSync(folder, { recursive: true });
  };
  try {
    return { server, folder, url: await url, [Symbol.asyncDispose]: dispose };
  } catch (error) {
    await dispose();
    throw error;
  }
}
