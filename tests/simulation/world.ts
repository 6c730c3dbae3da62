// One playing of a scenario: its folder, the processes and destinations, and all that was sent and decided.
import { Bucket } from "./bucket.ts";
import { Cluster } from "./cluster.ts";
import { type Call, Destinations } from "./destinations.ts";
import { flowFilesOf, yamlOf } from "./flow_files.ts";
import type { Broker, Machine } from "./machine.ts";
import { type Event, type Interventions, lineOf, nameOf, type Passage, passagesOf } from "./model.ts";
import { readFiles, readTable, type Row } from "./outputs.ts";
import { type Item, PARTS, type Site } from "./parts/mod.ts";
import { expectedOutputs, type Outputs, takenBy, takenUnawares, without } from "./rules.ts";
import { allParts, type Flow } from "./scenario.ts";
import { Violation } from "./violation.ts";
import { Workers } from "./workers.ts";

export interface SentEvent extends Event {
  /** With `maybe`, the connection broke before an answer came. */
  isAccepted: boolean | "maybe";
  id?: string;
}

/** What the model expects, and what is there. */
export interface Comparison {
  passages: Passage[];
  expected: Outputs;
  actual: Outputs;
}

export class World {
  readonly destinations = new Destinations();
  readonly bucket: Bucket;
  readonly cluster: Cluster;
  readonly workers: Workers;
  readonly events: SentEvent[] = [];
  readonly decided: Omit<Interventions, "routed"> = { dropped: [], rejected: [], edits: new Map() };
  /** The records that an operator has taken out of a backlog, by name. */
  readonly givenUp: string[] = [];
  /** What happened, for the report. */
  readonly history: string[] = [];
  readonly violations: Violation[] = [];
  site!: Site;
  broker?: Broker;
  readonly #started = Date.now();
  /** The counters in shared state, as they were when a server last gave them. */
  readonly #counters: Outputs = new Map();

  constructor(readonly machine: Machine, readonly folder: string, readonly flow: Flow) {
    this.bucket = new Bucket(folder);
    this.cluster = new Cluster(machine, folder, (text) => this.note(text));
    const functions = this.parts.filter(({ type }) => PARTS[type].calls === "worker").map(({ id }) => id);
    this.workers = new Workers(machine, folder, this.destinations, functions);
    this.cluster.companion = (server, adminPort) => this.workers.accompany(server, adminPort);
  }

  get parts() {
    return allParts(this.flow.parts);
  }

  note(text: string): void {
    this.history.push(`${String(Date.now() - this.#started).padStart(7)} ms  ${text}`);
  }

  async open(stack: AsyncDisposableStack): Promise<void> {
    this.site = { folder: this.folder, ...await this.destinations.listen(this.machine, stack) };
    this.broker = this.machine.startBroker?.(this.site.web, this.flow.parts[0].type.startsWith("kafka") ? 3 : 1);
    this.cluster.variables = this.bucket.listen(stack);
    stack.defer(() => this.cluster.killAll());
    for (const { type, id } of this.parts) PARTS[type].prepare?.(id, this.site);
    this.save(0);
  }

  /** Writes the flow files. Each version has another comment, and some have a last step that does nothing. */
  save(version: number): void {
    const parts = [...this.flow.parts, ...version % 4 > 1 ? [{ type: "noop", id: "edited" }] : []];
    for (const file of flowFilesOf({ ...this.flow, parts }, this.site)) {
      // A server notices a save by the size too, so it makes no difference how fine the file system's clock is.
      Deno.writeTextFileSync(`${this.folder}/saving`, `${yamlOf(file)}# ${"saved ".repeat(version)}\n`);
      Deno.renameSync(`${this.folder}/saving`, `${this.folder}/${file.name}.yaml`);
    }
  }

  /** Notes a broken rule and goes on, so that one fault does not hide another. */
  async check(work: () => unknown): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (!(error instanceof Violation)) throw error;
      if (!this.violations.some(({ kind }) => kind === error.kind)) this.violations.push(error);
    }
  }

  /** Only a record's own failure may take it out of the flow. */
  checkFailed(step: string, item: Item, error: string): void {
    if (this.givenUp.includes(nameOf(step, item))) return;
    // Workers are absent for a while after each start, and are then not even called.
    if (/no worker offers.*`max_outage`/.test(error)) return;
    const calls = this.destinations.calls.filter((call) => call.step === step && call.outcome !== "taken");
    // A server waits for the end of an outage. With `max_outage`, even records that it has not tried may fail.
    const isCause = (call: Call) => call.k === item.k && (call.outcome !== "down" || this.flow.command === "run");
    if (this.parts.find(({ id }) => id === step)?.options?.max_outage ? calls.length > 0 : calls.some(isCause)) return;
    throw new Violation("results", "a record fails without cause", `${item.k} at ${step}: ${error}`);
  }

  /** `isServing` says whether a server is up. */
  async compare(isServing: boolean, isHeld?: Interventions["isHeld"]): Promise<Comparison> {
    const actual: Outputs = new Map(), routed: string[] = [], { folder, flow } = this;
    for (const { type, id, options } of this.parts) {
      const { output } = PARTS[type], lines = (rows: Row[]) => rows.map((row) => lineOf(row as Item));
      if (output === "calls") actual.set(id, takenBy(id, this.destinations.calls));
      else if (output === "state") actual.set(id, isServing ? await this.#count(id) : this.#counters.get(id)!);
      else if (output === "table") actual.set(id, lines(readTable(folder, id)));
      else if (output) actual.set(id, lines(await readFiles(folder, id, isServing)));
      if (!options?.errors_to) continue;
      const failures = await readFiles(folder, options.errors_to, isServing);
      for (const { record, error } of failures) this.checkFailed(id, record, error);
      routed.push(...failures.map(({ record }) => nameOf(id, record)));
      actual.set(options.errors_to, lines(failures.map(({ record }) => record)));
    }
    const events = this.#accepted(actual), interventions = { ...this.decided, routed, isHeld };
    const passages = passagesOf(flow, events, interventions), expected = expectedOutputs(flow, passages);
    const undisturbed = passagesOf(flow, events, { ...interventions, routed: [], dropped: [] });
    for (const [id, all] of expectedOutputs(flow, undisturbed)) {
      const due = expected.get(id)!, found = actual.get(id)!;
      const unawares = takenUnawares(id, this.destinations.calls, this.cluster.kills, without(all, due));
      actual.set(id, without(found, without(found, due).filter((line) => unawares.includes(line))));
    }
    return { passages, undisturbed, expected, actual };
  }

  /** An event that got no answer counts if any trace of it has shown up, and must then be there whole. */
  #accepted(actual: Outputs): SentEvent[] {
    const lines = [...actual.values().flatMap((lines) => lines), ...this.destinations.calls.map(lineOf)];
    const seen = new Set(lines.map((line) => parseInt(line)));
    return this.events.filter(({ isAccepted, items }) => isAccepted === "maybe" ? seen.has(items[0].e) : isAccepted);
  }

  async #count(scope: string): Promise<string[]> {
    const { entries } = (await this.cluster.admin("GET", `/state/${scope}?limit=1000`)).body;
    const lines = entries.flatMap(({ key, value }: Row) => Array(value).fill(key));
    this.#counters.set(scope, lines);
    return lines;
  }
}
