// The servers of a scenario, each kept running as a service manager would keep it, and the requests that go to them.
import { type Machine, type Process, sleep } from "./machine.ts";
import type { Kill } from "./rules.ts";
import { Violation } from "./violation.ts";

// deno-lint-ignore no-explicit-any
export type Reply = { status: number; body: any };

const TOKEN = "token-of-the-scenario";
/** A server works off its backlog for 5 seconds, and timers may be late. */
const LONGEST_STOP = 10_000;
const LONGEST_START = 20_000;
/** A process that has too few effects to reach its kill gets it after this time. */
const LONGEST_KILL = 1500;

class Node {
  process?: Process;
  isReady = false;
  isWanted = true;
  /** It has been told to end. */
  isEnding = false;
  downFor = 0;
  /** A kill that came while it was down, and so falls into its next start. */
  nextKill?: number;
  ended!: Promise<void>;
  readonly onStart: (() => void)[] = [];

  constructor(readonly port: number, readonly adminPort: number) {}
}

export class Cluster {
  readonly kills: Kill[] = [];
  readonly processes: Process[] = [];
  /** The environment of each process. */
  variables: Record<string, string> = {};
  /** Runs beside each server until that ends. */
  companion?: (server: Process, adminPort: number) => Promise<void>;
  readonly #nodes: Node[] = [];
  readonly #background = new Set<Promise<unknown>>();
  readonly #failure = Promise.withResolvers<never>();
  /** Rejects when something in the background breaks a rule. */
  readonly failed = this.#failure.promise;

  constructor(readonly machine: Machine, readonly folder: string, readonly note: (text: string) => void) {}

  inBackground(work: Promise<unknown>): void {
    const watched = work.catch(this.#failure.reject).finally(() => this.#background.delete(watched));
    this.#background.add(watched);
  }

  /** Waits for the stops, kills and requests that are under way, and for every node to be up. */
  async calm(): Promise<void> {
    for (const node of this.#nodes) node.nextKill = undefined;
    while (this.#background.size > 0) await Promise.all(this.#background);
    for (const index of this.#nodes.keys()) await this.addresses(index);
  }

  addNode(): void {
    if (this.#nodes.length === 2) return;
    const node = new Node(this.machine.freePort(), this.machine.freePort());
    this.#nodes.push(node);
    node.ended = this.#keepRunning(node).catch(this.#failure.reject);
  }

  removeNode(): void {
    if (this.#nodes.length === 2) this.inBackground(this.#retire(this.#nodes.pop()!));
  }

  async stopAll(): Promise<void> {
    await Promise.all(this.#nodes.splice(0).map((node) => this.#retire(node)));
  }

  async killAll(): Promise<void> {
    for (const node of this.#nodes) [node.isWanted, node.isEnding] = [false, true];
    for (const process of this.processes) process.kill(0);
    await Promise.all(this.processes.map(({ exited }) => exited));
  }

  stop(index: number, downFor: number): void {
    const node = this.#node(index);
    node.downFor = downFor;
    this.inBackground(this.#terminate(node));
  }

  kill(index: number, downFor: number, effects: number): void {
    const node = this.#node(index);
    node.downFor = downFor;
    if (node.process) this.#kill(node, effects);
    else node.nextKill = effects;
  }

  /** Those of the node, once it is up. */
  async addresses(index: number): Promise<{ web: string; admin: string }> {
    for (let waited = 0;;) {
      const node = this.#node(index);
      if (!node.isWanted) throw new Error("the scenario is over");
      if (!node.process) await new Promise<void>((resolve) => node.onStart.push(resolve));
      else if ((node.isReady ||= node.process.stderr.some((line) => line.includes('"message":"ready"')))) {
        return { web: `http://127.0.0.1:${node.port}`, admin: `http://127.0.0.1:${node.adminPort}` };
      } else if ((waited += 20) > LONGEST_START * this.machine.slack) {
        throw new Violation("progress", "a server does not start", node.process.stderr.join("\n"));
      } else await sleep(20);
    }
  }

  /** Gives nothing if the connection fails. */
  async request(url: string, method: string, body?: string, headers = {}): Promise<Reply | undefined> {
    try {
      const response = await fetch(url, { method, body, headers: { authorization: `Bearer ${TOKEN}`, ...headers } });
      const text = await response.text();
      return { status: response.status, body: text ? JSON.parse(text) : undefined };
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
    }
  }

  /** Asks until a server answers, so the request may be carried out more than once. */
  async admin(method: string, path: string, body?: unknown, key?: string): Promise<Reply> {
    const headers = { "content-type": "application/json", ...key && { "idempotency-key": key } };
    for (;; await sleep(200)) {
      const { admin } = await this.addresses(0);
      const reply = await this.request(`${admin}/admin${path}`, method, JSON.stringify(body), headers);
      if (method !== "GET") {
        this.note(`${method} ${path} ${JSON.stringify(body) ?? ""}: ${reply?.status ?? "no answer"}`);
      }
      if (reply?.status === 500) throw new Violation("status", "the API fails", `${path}: ${reply.body.error}`);
      if (reply && reply.status !== 503) return reply;
    }
  }

  /** Starts a process whose kills count. */
  spawn(args: string[]): Process {
    const process = this.machine.spawn(args, this.variables), number = this.processes.push(process);
    this.note(`process ${number} starts: ${args[0]}`);
    process.exited.then((status) => {
      // On a real machine, the last call of a process may arrive after its end.
      const until = Date.now() + 100 * (this.machine.slack - 1);
      if (status === "killed") this.kills.push({ from: process.killedAt ?? until, until });
      this.note(`process ${number} ends: ${status}`);
    });
    return process;
  }

  #node(index: number): Node {
    return this.#nodes[index] ?? this.#nodes[0];
  }

  async #keepRunning(node: Node): Promise<void> {
    const args = ["serve", this.folder, `--port=${node.port}`, `--admin=${node.adminPort}`, "--admin-token", TOKEN];
    while (node.isWanted) {
      const process = node.process = this.spawn(args);
      this.companion?.(process, node.adminPort).catch(this.#failure.reject);
      if (node.nextKill !== undefined) this.#kill(node, node.nextKill);
      node.nextKill = undefined;
      for (const wake of node.onStart.splice(0)) wake();
      const status = await process.exited;
      if (!node.isEnding || (status !== 0 && status !== "killed")) {
        throw new Violation("progress", "a server ends by itself", `${status}: ${process.stderr.slice(-8).join("\n")}`);
      }
      node.process = undefined;
      node.isReady = node.isEnding = false;
      if (node.isWanted) await (this.#nodes.length > 1 ? this.machine.idle(node.downFor) : sleep(node.downFor));
    }
    // Those who waited for it turn to the other node.
    for (const wake of node.onStart) wake();
  }

  #kill(node: Node, effects: number): void {
    const process = node.process!, timer = setTimeout(() => process.kill(0), LONGEST_KILL);
    node.isEnding = true;
    process.kill(effects);
    this.inBackground(process.exited.then(() => clearTimeout(timer)));
  }

  async #terminate(node: Node): Promise<void> {
    const { process } = node, started = Date.now();
    if (!process) return;
    // A second signal would end it at once.
    if (!node.isEnding) process.terminate();
    node.isEnding = true;
    await process.exited;
    const time = Date.now() - started;
    if (time > LONGEST_STOP * this.machine.slack) {
      throw new Violation("progress", "a stop is slow", `it took ${time} ms`);
    }
  }

  async #retire(node: Node): Promise<void> {
    node.isWanted = false;
    await this.#terminate(node);
    await node.ended;
  }
}
