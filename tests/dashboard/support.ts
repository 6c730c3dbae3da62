import { cpSync, existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { ROOT, scratch, spawnSohara } from "../support/cli.ts";
import { freePort } from "../support/ports.ts";

export const TOKEN = "a+token/of=the-test";

export const CHROMIUM = Deno.env.get("PATH").split(delimiter)
  .flatMap((folder) => [join(folder, "chromium"), join(folder, "chromium-browser")]).find((path) => existsSync(path));

const QUIET = [
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** A real server on the flows in fixtures/dashboard/, and a browser. `start` after `kill` brings the server back. */
export class DashboardFixture {
  folder = scratch();
  port = freePort();
  url = `http://127.0.0.1:${freePort()}`;
  /** What no page may do: throw, break its policy, or ask another host for anything. */
  faults = [];
  #server;
  #browser;

  async open() {
    cpSync(join(ROOT, "tests/fixtures/dashboard"), this.folder.cwd, { recursive: true });
    [this.#browser] = await Promise.all([chromium.launch({ executablePath: CHROMIUM, args: QUIET }), this.start()]);
    return this;
  }

  async start() {
    const args = ["serve", ".", `--port=${this.port}`, `--admin=${new URL(this.url).host}`, `--admin-token=${TOKEN}`];
    const child = spawnSohara(args, this.folder), ready = Promise.withResolvers();
    const ended = (async () => {
      let log = "";
      for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) {
        if (/\bready\b/.test(log = log.slice(-2000) + text)) ready.resolve();
      }
      await Promise.all([child.stdin.close(), child.stdout.cancel(), child.status]);
      ready.reject(new Error(`the server did not start:\n${log}`));
    })();
    this.#server = { child, ended };
    await ready.promise;
  }

  async kill() {
    const { child, ended } = this.#server ?? {};
    this.#server = undefined;
    child?.kill("SIGKILL");
    await ended;
  }

  /** Gives the reply's text. */
  async api(method, path, body) {
    const headers = { Authorization: `Bearer ${TOKEN}` };
    const response = await fetch(`${this.url}/admin${path}`, { method, headers, body }), text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
    return text;
  }

  /** Posts JSON text to the webhook, and gives the event's id. */
  async order(body, path = "/orders") {
    const headers = { "Content-Type": "application/json" };
    return (await (await fetch(`http://127.0.0.1:${this.port}${path}`, { method: "POST", headers, body })).json()).id;
  }

  /** A tab that shares nothing with the others. */
  async tab(address, options = {}) {
    const page = await this.#browser.newPage({ viewport: { width: 1440, height: 900 }, locale: "en-GB", ...options });
    page.setDefaultTimeout(20_000);
    page.on("pageerror", (error) => this.faults.push(error.stack));
    page.on("console", (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && this.faults.push(line.text()));
    page.on("request", (request) => request.url().startsWith(`${this.url}/`) || this.faults.push(request.url()));
    await page.goto(new URL(address, this.url).href);
    return page;
  }

  signedIn(options) {
    return this.tab(`/admin/ui#token=${encodeURIComponent(TOKEN)}`, options);
  }

  async [Symbol.asyncDispose]() {
    await Promise.all([this.#browser?.close(), this.kill()]);
    this.folder[Symbol.dispose]();
  }
}
