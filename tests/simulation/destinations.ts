// The web service, the mail server and the databases that flows call. They fail as the schedule says, and note every call.
import { DatabaseSync } from "node:sqlite";
import { type Machine, sleep } from "./machine.ts";
import type { Fault } from "./scenario.ts";
import { TABLE } from "./parts/tables.ts";

export interface Call {
  step: string;
  k: string;
  n: number;
  /** Its `Idempotency-Key`, its `Message-ID` or the id of its message to a broker. */
  key: string | null;
  time: number;
  /** It is `unanswered` until the answer is sent, and stays so if the caller hangs up first. */
  outcome: "taken" | "unanswered" | "down" | "invalid" | "broken" | "busy";
}

const STATUSES = { taken: 200, unanswered: 504, down: 503, invalid: 400, broken: 500, busy: 502 };
const MAIL_CODES = { taken: 250, unanswered: 421, down: 421, invalid: 550, broken: 451, busy: 450 };
const SLOW = 400, VERY_SLOW = 2400;

export class Destinations {
  readonly calls: Call[] = [];
  /** By step. A fault of one record gets its `k` when the first record of its event arrives. */
  readonly #faults = new Map<string, (Fault & { k?: string })[]>();

  /** By step, the connections that keep its database locked. */
  readonly #locks = new Map<string, DatabaseSync>();

  /** The records whose sync has been refused its second page once. */
  readonly #refused = new Set<string>();

  /** Starts both servers, which the stack stops. */
  async listen(machine: Machine, stack: AsyncDisposableStack): Promise<{ web: string; mail: string }> {
    const web = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
      const { pathname, searchParams } = new URL(request.url);
      if (pathname.startsWith("/table")) {
        const headers = { etag: '"1"', "content-length": String(JSON.stringify(TABLE).length) };
        return Response.json(TABLE, { headers });
      }
      if (pathname === "/messages") {
        const calls: { path: string; key: string }[] = await request.json();
        return Response.json(await Promise.all(calls.map(({ path, key }) => this.receive(path, key, request.signal))));
      }
      if (pathname === "/sync") return this.#page(Object.fromEntries(searchParams));
      const outcome = await this.receive(pathname, request.headers.get("idempotency-key"), request.signal);
      return Response.json({ more: 100 }, { status: STATUSES[outcome] });
    });
    stack.defer(() => (this.mend(), web.shutdown()));
    const mail = await machine.serveMail(async ({ subject, messageId, signal }) =>
      MAIL_CODES[await this.receive(subject, messageId, signal)]
    );
    return { web: `http://127.0.0.1:${web.addr.port}`, mail: stack.use(mail).url };
  }

  fail(step: string, fault: Fault): void {
    this.#faults.getOrInsert(step, []).push({ ...fault });
  }

  /** A database is down while another program has its lock. */
  lock(step: string, path: string): void {
    if (this.#locks.has(step)) return;
    const database = new DatabaseSync(path, { timeout: 0 });
    try {
      database.exec("begin immediate");
    } catch {
      // The flow is writing to it just now.
      return database.close();
    }
    this.#locks.set(step, database);
    this.fail(step, { is: "down" });
  }

  /** Ends the faults for which the test holds. */
  mend(test: (step: string, fault: Fault) => boolean = () => true): void {
    for (const [step, faults] of this.#faults) this.#faults.set(step, faults.filter((fault) => !test(step, fault)));
    for (const [step, database] of this.#locks) {
      if (test(step, { is: "down" }) && this.#locks.delete(step)) database.close();
    }
  }

  get hasFaults(): boolean {
    return this.#faults.values().some((faults) => faults.length > 0);
  }

  isDown(step: string): boolean {
    return !!this.#faults.get(step)?.some(({ is }) => is === "down");
  }

  /** Whether a call for this record would fail now. */
  refuses(step: string, k: string): boolean {
    return !!this.#faults.get(step)?.some((fault) => fault.is === "down" || fault.k === k);
  }

  #page({ k, e, g, n, cursor }: Record<string, string>): Response {
    if (!cursor) return Response.json({ rows: [{ k, e: Number(e), g: Number(g), n: Number(n) }], next: "last" });
    if (this.#refused.has(k)) return Response.json({ rows: [] });
    this.#refused.add(k);
    return new Response(null, { status: 429, headers: { "retry-after": "1" } });
  }

  async receive(path: string, key: string | null, signal: AbortSignal): Promise<Call["outcome"]> {
    const [, step, k, n] = path.split("/"), faults = this.#faults.get(step) ?? [];
    const call: Call = { step, k, n: Number(n), key, time: Date.now(), outcome: "unanswered" };
    this.calls.push(call);
    const has = (is: Fault["is"]) => faults.some((fault) => fault.is === is);
    if (has("down")) return call.outcome = "down";
    if (has("hanging") && !signal.aborted) await new Promise((end) => signal.addEventListener("abort", end));
    if (has("slow") || has("very slow")) await sleep(has("slow") ? SLOW : VERY_SLOW);
    if (signal.aborted) return call.outcome;
    for (const [index, fault] of faults.entries()) {
      if (!("event" in fault) || parseInt(k) !== fault.event || (fault.k ??= k) !== k) continue;
      if (fault.once) faults.splice(index, 1);
      return call.outcome = fault.is;
    }
    return call.outcome = "taken";
  }
}
