import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { batchOf } from "../../src/contracts/envelope.ts";
import { RecordError } from "../../src/util/errors.ts";
import { opt } from "../../src/contracts/options.ts";
import { defineStep } from "../../src/contracts/step_type.ts";
import { RequestLog } from "../../src/stored/request_log.ts";
import { StoredRecords } from "../../src/stored/records.ts";
import { loadFlow } from "../../src/flow/mod.ts";
import { builtInRegistry } from "../../src/runtime/registry.ts";
import { runPlan } from "../../src/runtime/run.ts";
import { redeliver } from "../../src/runtime/redrive.ts";
import { openStore } from "../../src/store/mod.ts";
import { scratch } from "../support/cli.ts";

/** Parks each record until it gets `votes` messages, or until `until`. */
const gate = defineStep({
  kind: "control",
  type: "gate",
  summary: "",
  example: "",
  options: { votes: opt.integer().default(1), until: opt.integer().optional() },
  create: ({ votes, until }) => ({
    process(batch, out) {
      for (const row of batch.rows) {
        out.park(batch, row, { data: 0, wakeAt: until, key: `n=${batch.column("n").value(row)}` });
      }
    },
    async unpark(returned, out) {
      const passed = returned.filter(({ parked, message, reply }) => {
        const count = message === undefined ? votes : parked.data + 1;
        reply(count);
        if (count < votes) out.repark({ ...parked, data: count });
        return count >= votes;
      });
      await out.emit(batchOf(passed.map(({ parked }) => parked)));
    },
  }),
});

/** A folder with a flow in it, and a step `trap` that does to each record whatever the test sets in `trap`. */
export class Project {
  #scratch = scratch();
  folder = this.#scratch.cwd;
  path = this.#scratch.path;
  logs = [];
  trap = (_record) => {};
  registry = builtInRegistry().register(gate).register(defineStep({
    kind: "transform",
    type: "trap",
    summary: "",
    example: "",
    options: {},
    create: () => ({
      process: async (batch, out) => {
        const passed = batch.where((row) => {
          const problem = this.trap(batch.record(row));
          if (problem) out.fail(batch, row, new RecordError(problem));
          return !problem;
        });
        await out.emit(passed);
      },
    }),
  }));

  constructor(flow, files = {}) {
    for (const [name, text] of Object.entries({ "flow.yaml": flow, ...files })) this.write(name, text);
  }

  write(name, content) {
    this.#scratch.write(name, content);
  }

  read(name) {
    return this.#scratch.read(name);
  }

  /** Every file but the flow's own and its data, with its bytes. */
  outputs() {
    const names = readdirSync(this.folder, { recursive: true }).filter((name) =>
      !/^(\.sohara(\/|$)|flow\.yaml|in\.)/.test(name)
    );
    const contents = (name) =>
      Deno.statSync(this.path(name)).isFile ? readFileSync(this.path(name), "latin1") : "a folder";
    return Object.fromEntries(names.sort().map((name) => [name, contents(name)]));
  }

  /** Fails the run when `trap` sees this `n`, as a crash would stop it, once. */
  stopAt(n) {
    this.trap = (record) => {
      if (record.get("n") !== n) return;
      this.trap = () => {};
      throw new Error("stopped");
    };
  }

  names(folder = ".") {
    return Array.from(Deno.readDirSync(`${this.folder}/${folder}`), ({ name }) => name).sort();
  }

  async plan(options) {
    return (await loadFlow(`${this.folder}/flow.yaml`, { registry: this.registry, ...options })).plan;
  }

  options(more = {}) {
    return { registry: this.registry, log: ({ message }) => this.logs.push(message), ...more };
  }

  async run(options) {
    return await runPlan(await this.plan({ isRun: true }), this.options(options));
  }

  async submit(request, options) {
    const now = options?.clock?.now() ?? Date.now();
    const offsets = await this.withStore((store) => new RequestLog(store, "flow").post(request, now));
    const result = await this.redeliver(options);
    return { ...result, ...await this.withStore((store) => new RequestLog(store, "flow").collect(offsets)) };
  }

  async redeliver(options) {
    return await redeliver(await this.plan(), this.options(options));
  }

  async withStore(work) {
    const store = await openStore({ folder: `${this.folder}/.sohara` });
    try {
      return await work(store);
    } finally {
      await store.close();
    }
  }

  stored(category) {
    return this.withStore(async (store) =>
      (await Array.fromAsync(new StoredRecords(store, "flow").pages(category))).flat()
    );
  }

  async ids(category) {
    return (await this.stored(category)).map(({ id }) => id);
  }

  [Symbol.dispose]() {
    this.#scratch[Symbol.dispose]();
  }
}

/** Stops the steps twice at their trap, and checks that they resume to the out.csv of an unbroken run. */
export async function assertResumes(steps, files, stopAt = (project, n) => project.stopAt(n)) {
  using unbroken = new Project(`steps: ${steps}`, files);
  assert.ifError((await unbroken.run()).error);
  using project = new Project(`checkpoint: { every: 3 }\nsteps: ${steps}`, files);
  for (const n of [7, 16]) {
    stopAt(project, n);
    assert.match((await project.run({ resume: true })).error.message, /stopped/);
  }
  const seen = [];
  project.trap = (record) => void seen.push(record.get("n"));
  assert.ifError((await project.run({ resume: true })).error);
  assert.ok(seen[0] >= 12, `it started over at ${seen[0]}`);
  assert.equal(project.read("out.csv"), unbroken.read("out.csv"));
}

export function numbers(count) {
  return "n\n" + Array.from({ length: count }, (_, index) => `${index + 1}\n`).join("");
}

export function clockAt(now) {
  return { now: () => now, at: () => () => {} };
}

/** A flow from in.csv through the steps to out.csv. */
export function chain(...steps) {
  const all = [
    "{ kind: source, type: file, path: in.csv }",
    ...steps,
    "{ id: out, kind: sink, type: file, path: out.csv }",
  ];
  return `steps:\n${all.map((step) => `  - ${step}\n`).join("")}`;
}
