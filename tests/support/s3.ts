// MinIO on loopback, curl as a client that shares no code with ours, and a proxy that makes the store misbehave.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { scratch } from "./cli.ts";
import { freePort } from "./ports.ts";
import { testsNeeding } from "./programs.ts";

export const hasMinio = Deno.env.get("PATH").split(":").some((folder) => existsSync(`${folder}/minio`));
export const KEY_ID = "AKIATESTKEYID", SECRET = "hunter2/s3cret+key";

export const s3Test = testsNeeding("MinIO", hasMinio);

/** Variables that hide the machine's own settings, so that no test can reach a real store or metadata service. */
export function isolated(endpoint) {
  const own = Object.keys(Deno.env.toObject()).filter((name) => name.startsWith("AWS_"));
  return {
    ...Object.fromEntries(own.map((name) => [name, ""])),
    AWS_CONFIG_FILE: "/nonexistent/config",
    AWS_SHARED_CREDENTIALS_FILE: "/nonexistent/credentials",
    AWS_EC2_METADATA_SERVICE_ENDPOINT: "http://127.0.0.1:1",
    AWS_ENDPOINT_URL: endpoint,
  };
}

const tags = (xml, name) => Array.from(xml.matchAll(new RegExp(`<${name}>(.*?)</${name}>`, "gs")), ([, text]) => text);
const escaped = (key) =>
  encodeURIComponent(key).replaceAll("%2F", "/")
    .replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);

class Minio {
  port = freePort();
  url = `http://127.0.0.1:${this.port}`;
  #folder = scratch();
  #process;
  #buckets = 0;

  constructor(readonly region) {}

  async start() {
    if (!hasMinio) throw new Error("MinIO is not installed");
    this.#process = new Deno.Command("minio", {
      args: ["server", "--quiet", "--address", `127.0.0.1:${this.port}`, this.#folder.path("data")],
      clearEnv: true,
      env: {
        PATH: Deno.env.get("PATH"),
        HOME: this.#folder.cwd,
        MINIO_ROOT_USER: KEY_ID,
        MINIO_ROOT_PASSWORD: SECRET,
        MINIO_SITE_REGION: this.region,
        MINIO_DOMAIN: "s3.localhost",
        MINIO_BROWSER: "off",
        MINIO_UPDATE: "off",
        MINIO_CALLHOME_ENABLE: "off",
        // It would otherwise refuse a folder on the system's own disk.
        MINIO_CI_CD: "on",
      },
      stdin: "null",
      stdout: "null",
      stderr: "null",
    }).spawn();
    let hasEnded = false;
    this.#process.status.then(() => hasEnded = true);
    this.#process.unref();
    while ((await this.curl("/")).status !== 200) {
      assert.ok(!hasEnded, "MinIO did not start");
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
    return this;
  }

  /** A signed request. curl signs a query as it is given, so its names must be in order. */
  async curl(path, args = [], { input = "", service = "s3" } = {}) {
    const signing = ["--aws-sigv4", `aws:amz:${this.region}:${service}`, "--user", `${KEY_ID}:${SECRET}`];
    if (service === "s3") signing.push("-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD");
    const child = new Deno.Command("curl", {
      args: ["-sg", "--noproxy", "*", "-w", "%{stderr}%{http_code}", ...signing, ...args, this.url + path],
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    const [{ stdout, stderr }] = await Promise.all([
      child.output(),
      new Blob([input]).stream().pipeTo(child.stdin).catch(() => {}),
    ]);
    const decode = (bytes) => new TextDecoder().decode(bytes);
    return { status: Number(decode(stderr)), bytes: stdout, text: () => decode(stdout) };
  }

  async newBucket() {
    const name = `bucket${++this.#buckets}`;
    const ask = async (path, args, input) => {
      const reply = await this.curl(`/${name}${path}`, args, { input });
      assert.ok(reply.status < 300 || reply.status === 404, reply.status < 300 ? "" : reply.text());
      return reply.status === 404 ? undefined : reply;
    };
    await ask("", ["-X", "PUT"]);
    const upload = ["-X", "PUT", "--data-binary", "@-"];
    return {
      name,
      root: `s3://${name}`,
      env: { ...isolated(this.url), AWS_ACCESS_KEY_ID: KEY_ID, AWS_SECRET_ACCESS_KEY: SECRET },
      put: (key, content, ...headers) =>
        ask(`/${escaped(key)}`, [...upload, ...headers.flatMap((header) => ["-H", header])], content),
      bytes: async (key) => (await ask(`/${escaped(key)}`))?.bytes,
      text: async (key) => (await ask(`/${escaped(key)}`))?.text(),
      headers: async (key) => (await ask(`/${escaped(key)}`, ["-I"])).text().toLowerCase(),
      keys: async () =>
        tags((await ask("?encoding-type=url&list-type=2")).text(), "Key")
          .map((key) => decodeURIComponent(key.replaceAll("+", " "))),
      /** The keys of the multipart uploads that are neither completed nor aborted. */
      uploads: async () => tags((await ask("?uploads=")).text(), "Key"),
      /** For `await using`, since MinIO lists it among the uploads of every bucket. */
      async startUpload(key) {
        const [id] = tags((await ask(`/${escaped(key)}?uploads=`, ["-X", "POST"])).text(), "UploadId");
        return { [Symbol.asyncDispose]: () => ask(`/${escaped(key)}?uploadId=${id}`, ["-X", "DELETE"]) };
      },
      /** Lets anyone do these actions, without credentials. */
      allow: (...Action) => {
        const Resource = [`arn:aws:s3:::${name}`, `arn:aws:s3:::${name}/*`];
        const Statement = [{ Effect: "Allow", Principal: "*", Action, Resource }];
        return ask("?policy=", upload, JSON.stringify({ Version: "2012-10-17", Statement }));
      },
    };
  }

  /** Keys with a session token, from the store's own token service. */
  async temporaryKeys() {
    const reply = await this.curl("/", ["-d", "Action=AssumeRole&Version=2011-06-15"], { service: "sts" });
    const names = ["AccessKeyId", "SecretAccessKey", "SessionToken", "Expiration"];
    return Object.fromEntries(names.map((name) => [name, tags(reply.text(), name)[0]]));
  }

  /** What it has used so far, as Linux counts it. */
  cpuSeconds() {
    const [user, system] = Deno.readTextFileSync(`/proc/${this.#process.pid}/stat`).split(" ").slice(13, 15);
    return (Number(user) + Number(system)) / 100;
  }

  [Symbol.dispose]() {
    this.#process.kill("SIGKILL");
    // It may still be writing as it dies.
    new Deno.Command("rm", { args: ["-rf", this.#folder.cwd] }).outputSync();
  }
}

export function startMinio(region = "us-east-1") {
  return new Minio(region).start();
}

let shared;

/** One server for all the tests of a file, with the region of the first call. */
export function sharedMinio(region) {
  return shared ??= startMinio(region).then((minio) => {
    addEventListener("unload", () => minio[Symbol.dispose]());
    return minio;
  });
}

/**
 * Stands before a store. `handle(request, forward)` may answer in its place; giving nothing passes the request on.
 * `requests` lists what has come, each with a `kind` that names its operation.
 */
export function proxyTo({ url }, handle = () => {}, tls = {}) {
  const client = Deno.createHttpClient({ allowHost: true });
  const proxy = { handle, requests: [] };
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {}, ...tls }, async (incoming) => {
    const { method } = incoming, headers = new Headers(incoming.headers), address = new URL(incoming.url);
    const body = await incoming.bytes().catch(() => undefined);
    if (!body) return new Response(null, { status: 400 });
    // HTTP/2 has no such header, and the signature covers it.
    headers.set("host", address.host);
    const request = { method, headers, url: address, body, kind: kindOf(method, address.searchParams, headers) };
    proxy.requests.push(request);
    const forward = async () => {
      const init = { method, headers, client, body: request.body.length > 0 ? request.body : undefined };
      const reply = await fetch(url + address.pathname + address.search, init), bytes = await reply.bytes();
      return new Response(bytes.length > 0 ? bytes : null, reply);
    };
    return await proxy.handle(request, forward) ?? await forward();
  });
  return Object.assign(proxy, {
    url: `${tls.cert ? "https" : "http"}://127.0.0.1:${server.addr.port}`,
    count: (kind) => proxy.requests.filter((request) => request.kind === kind).length,
    async [Symbol.asyncDispose]() {
      await server.shutdown();
      client.close();
    },
  });
}

function kindOf(method, query, headers) {
  if (query.has("partNumber")) return headers.has("x-amz-copy-source") ? "copy part" : "part";
  if (query.has("uploads")) return method === "POST" ? "start" : "list uploads";
  if (query.has("uploadId")) return { POST: "complete", DELETE: "abort", GET: "list parts" }[method];
  return query.has("list-type") ? "list" : method.toLowerCase();
}

/** An error as S3 words it. */
export function s3Error(status, code, more = "", headers = {}) {
  return new Response(`<?xml version="1.0"?>\n<Error><Code>${code}</Code>${more}</Error>`, { status, headers });
}
