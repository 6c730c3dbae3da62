import { heap } from "../../../src/bytes/arena.ts";
import { Batch } from "../../../src/data/batch.ts";
import { decodeValue } from "../../../src/data/codec.ts";
import { toJson } from "../../../src/data/json_write.ts";
import { countedLineage } from "../../../src/data/lineage.ts";
import { StepState } from "../../../src/contracts/state.ts";
import { fromPlain } from "../../../src/data/value.ts";
import { checkFlow } from "../../../src/flow/mod.ts";
import { builtInRegistry } from "../../../src/runtime/registry.ts";

const registry = builtInRegistry();

/** A value from its stored form, in which `1.10d` is a decimal. */
export const spelt = (json) => decodeValue(new TextEncoder().encode(json));

/** Calls one step's hooks as the engine does, with a clock and a store that the test controls. */
export class Driver {
  now = 0;
  /** As JSON text, so that spelling counts. */
  lines = [];
  positions = [];
  errors = [];
  filtered = 0;
  store = new Map();
  #out = {
    emit: (batch) => {
      this.lastBatch = batch;
      for (const row of batch.rows) {
        this.lines.push(toJson(batch.record(row)));
        this.positions.push(batch.lineage(row).position);
      }
      return Promise.resolve();
    },
    emitBlocks: async () => {
      const { blockSource } = this.step;
      for await (const block of blockSource.blocks({}, () => heap)) {
        const dialect = blockSource.dialect(block);
        const { batch } = dialect === undefined
          ? blockSource.decode(block, heap)
          : blockSource.decodeAlone(structuredClone(block), dialect, heap).piece;
        await this.#out.emit(batch);
      }
    },
    fail: (_batch, _row, error) => this.errors.push(error.message),
    filtered: (count) => this.filtered += count,
    read() {},
  };
  #sent = 0;

  static async start(definition, mode = "run") {
    const driver = Object.assign(new Driver(), { mode });
    await driver.restart(definition);
    return driver;
  }

  get records() {
    return this.lines.map((line) => JSON.parse(line));
  }

  get storedBytes() {
    return [...this.store.values()].reduce((sum, bytes) => sum + bytes.length, 0);
  }

  /** Makes the step anew from what has been committed. */
  async restart(definition) {
    if (definition) {
      const { plan } = await checkFlow({ steps: [definition] }, { registry });
      this.planned = plan.steps.find(({ type }) => type === definition.type);
    }
    const type = await registry.get("transform", this.planned.type).load();
    this.state = new StepState(true, this.store);
    const isStrict = this.#out.isStrict = this.mode === "run" && this.planned.onError === "fail";
    this.step = await (this.mode === "serve" && type.createStreaming || type.create)(this.planned.options, {
      plan: { steps: [this.planned] },
      step: this.planned,
      isStrict,
      state: this.state,
      signal: new AbortController().signal,
      scope: { vars: new Map(), env: new Map(), clock: { now: () => this.now } },
    });
    await this.step.open?.();
    this.step.save?.();
  }

  async send(records, arrival = this.now) {
    const batch = Batch.of(records.map((record) => fromPlain(record)), countedLineage("in", this.#sent, arrival));
    this.#sent += records.length;
    if (this.step.process) await this.step.process(batch, this.#out, "in");
    else await this.step.accept(structuredClone(this.step.prepare(batch, this.#out)), this.#out);
  }

  /** Lets time pass, waking the step whenever it asks. */
  async wait(milliseconds) {
    const until = this.now + milliseconds;
    for (let due; (due = this.step.nextWake?.()) <= until;) {
      this.now = Math.max(this.now, due);
      await this.step.wake(this.#out);
    }
    this.now = until;
  }

  /** Returns how many bytes were written. */
  commit() {
    this.step.save?.();
    let written = 0;
    for (const [key, bytes] of this.state.takeChanges()) {
      if (bytes) this.store.set(key, bytes);
      else this.store.delete(key);
      written += bytes?.length ?? 0;
    }
    return written;
  }

  async endEvent() {
    await this.step.endEvent?.(this.#out);
  }

  async end() {
    await this.step.end?.(this.#out);
  }
}

/** The driver of a step that has been given these records and the end of its input. */
export async function drive(definition, records) {
  const driver = await Driver.start(definition);
  await driver.send(records);
  await driver.end();
  return driver;
}
