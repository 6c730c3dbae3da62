import { masker } from "../../src/data/secrets.ts";
import { fromPlain } from "../../src/data/value.ts";
import { StoredRecordService } from "../../src/service/mod.ts";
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

/** A project that is the context of its own `service`, with a store in memory and a clock that the test moves. */
export class ServiceProject extends Project {
  flow = "flow";
  time = Date.UTC(2030, 0, 1);
  clock = { now: () => this.time, at: () => () => {} };
  mask = masker([]);

  static async open(flow, input) {
    const project = new ServiceProject(flow, { "in.csv": input });
    project.store = await openMemoryStore();
    return project;
  }

  /** Opens one and runs its flow, which must succeed. */
  static async ran(flow, input) {
    const project = await ServiceProject.open(flow, input);
    project.outcome = await project.run();
    if (project.outcome.error) throw project.outcome.error;
    return project;
  }

  get service() {
    return new StoredRecordService(this);
  }

  options(more = {}) {
    return super.options({ store: this.store, clock: this.clock, ...more });
  }

  async ensureOwner() {
    await this.after(0);
    return false;
  }

  isDrainingBacklogs() {
    return false;
  }

  /** Lets time pass, and then redelivers what is due. */
  async after(milliseconds) {
    this.time += milliseconds;
    const { outcome } = await this.redeliver();
    if (outcome?.error) throw outcome.error;
  }

  /** Decides all that wait, and gives the reason for the first refusal, or else the counts. */
  async decide(verdict, by, { edits = {}, reason, ids, version } = {}) {
    const { counts, problems } = await this.service.decide({ ids }, {
      verdict,
      by,
      version,
      reason,
      edits: fromPlain(edits),
    });
    return problems[0]?.why ?? counts;
  }

  async approvals(query) {
    return (await this.service.listApprovals(query)).items;
  }

  async trail() {
    return (await this.service.listDecisions()).items;
  }

  async deadLetters() {
    return (await this.service.listDeadLetters()).items;
  }

  lines(name) {
    return this.read(name).split("\n").filter(Boolean).map((line) => JSON.parse(line));
  }

  async [Symbol.asyncDispose]() {
    await this.store.close();
    this[Symbol.dispose]();
  }
}
