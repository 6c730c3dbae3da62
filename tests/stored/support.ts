import { masker } from "../../src/data/secrets.ts";
import { fromPlain } from "../../src/data/value.ts";
import { decide, listApprovals, listDecisions } from "../../src/stored/service/approvals.ts";
import { listDeadLetters } from "../../src/stored/service/dead_letters.ts";
import { runOn, seeThrough } from "../../src/runtime/redrive.ts";
import { openMemoryStore } from "../../src/store/memory.ts";
import { Project } from "../checkpoint/support.ts";

export const DAY = 86_400_000;

/** Reads in.csv and writes out.csv, with these steps between. */
export function chain(...steps) {
  const all = ["{ id: in, kind: source, type: file, path: in.csv }", ...steps];
  return `steps:\n${
    [...all, "{ id: out, kind: sink, type: file, path: out.csv }"].map((step) => `  - ${step}\n`).join("")
  }`;
}

/** A project that is also its own desk, with a store in memory and a clock that the test moves. */
export class Office extends Project {
  flow = "flow";
  time = Date.UTC(2030, 0, 1);
  clock = { now: () => this.time, at: () => () => {} };
  mask = masker([]);

  static async open(flow, input) {
    const office = new Office(flow, { "in.csv": input });
    office.store = await openMemoryStore();
    return office;
  }

  /** Opens one and runs its flow, which must succeed. */
  static async ran(flow, input) {
    const office = await Office.open(flow, input);
    office.outcome = await office.run();
    if (office.outcome.error) throw office.outcome.error;
    return office;
  }

  options(more = {}) {
    return super.options({ store: this.store, clock: this.clock, ...more });
  }

  async apply(offsets) {
    const { outcome } = await seeThrough(await this.plan(), offsets, this.options());
    if (outcome?.error) throw outcome.error;
  }

  /** Lets time pass, and then touches the flow. */
  async after(milliseconds) {
    this.time += milliseconds;
    const { outcome } = await runOn(await this.plan(), this.options());
    if (outcome?.error) throw outcome.error;
  }

  /** Decides all that wait, and gives the reason for the first refusal, or else the counts. */
  async decide(verdict, by, { edits = {}, reason, ids, version } = {}) {
    const { counts, problems } = await decide(this, { ids }, { verdict, by, version, reason, edits: fromPlain(edits) });
    return problems[0]?.why ?? counts;
  }

  async approvals(query) {
    return (await listApprovals(this, query)).items;
  }

  async trail() {
    return (await listDecisions(this)).items;
  }

  async deadLetters() {
    return (await listDeadLetters(this)).items;
  }

  lines(name) {
    return this.read(name).split("\n").filter(Boolean).map((line) => JSON.parse(line));
  }

  async [Symbol.asyncDispose]() {
    await this.store.close();
    this[Symbol.dispose]();
  }
}
