// The step against a list of row versions. The service, its faults and the crashes are drawn from a seed.
import assert from "node:assert/strict";
import { justBefore, pointOf } from "../../../src/components/incremental/point.ts";
import { IncrementalTransform } from "../../../src/components/incremental/transform.ts";
import { SILENT_REPORT } from "../../../src/contracts/output.ts";
import { StepState } from "../../../src/contracts/state.ts";
import { Batch } from "../../../src/data/batch.ts";
import { countedLineage } from "../../../src/data/lineage.ts";
import { readState } from "../../../src/messaging/shared_state.ts";
import { fromPlain, RecordError, toPlain } from "../../../src/mod.ts";
import { openStore } from "../../../src/store/mod.ts";
import { randomOf } from "../../simulation/scenario.ts";

const SEEDS = 600, START = 1_772_323_190, STEPS = 14;

const zoned = (second, hours) => new Date(1000 * (second + 3600 * hours)).toISOString().slice(0, 19);

/** Each spells a second since 1970. The offset and the fraction depend on the row. */
const SPELLINGS = [
  (second) => `${zoned(second, 0)}Z`,
  (second, id) => [`${zoned(second, 9)}+09:00`, `${zoned(second, -5)}.000-05:00`, `${zoned(second, 0)}.0Z`][id % 3],
  (second) => second,
  (second) => `${1000 * second}`,
];

const ORDERS = {
  "oldest first": (a, b) => a.second - b.second || a.id - b.id,
  "newest first": (a, b) => b.second - a.second || b.id - a.id,
  "by id": (a, b) => a.id - b.id,
  "unsorted": (a, b) => (a.id * 37) % 11 - (b.id * 37) % 11 || a.id - b.id,
};

/** A service that pages by offset, over rows that may change between any two pages. */
class Service {
  rows = [];
  now = START;
  isQuiet = false;
  subject = { place: "", details: [] };
  defaultLookback = 0;

  constructor(random) {
    const pick = this.pick = (items) => items[random(items.length)];
    this.spell = pick(SPELLINGS);
    this.order = pick(Object.keys(ORDERS));
    this.pageSize = pick([1, 2, 3, Infinity]);
    this.isPaged = this.pageSize < Infinity;
    this.comparison = pick([">", ">=", "none"]);
    /** How long before it shows a change may have been stamped. */
    this.lateness = pick([0, 0, 3]);
  }

  change() {
    const { pick, rows } = this, row = pick([undefined, pick(rows)]) ?? { id: rows.length, version: 0 };
    this.now += pick([0, 0, 1, 20]);
    row.second = Math.max(this.now - pick([0, this.lateness]), row.second ?? 0);
    row.version++;
    rows[row.id] = row;
  }

  /** The position is the offset of the next page. */
  async *read(_input, since, _attempt, position = 0) {
    const { pick, comparison } = this, least = since && pointOf(justBefore(since)).rank;
    const isAsked = ({ at }) =>
      !since || comparison === "none" || pointOf(at).rank > least ||
      (comparison === ">=" && pointOf(at).rank === least);
    for (let offset = position, hasMore = true; hasMore; offset += this.pageSize) {
      const trouble = this.isQuiet ? "none" : pick(["none", "none", "none", "change", "change", "fault", "outage"]);
      if (trouble === "fault" || trouble === "outage") {
        throw new RecordError(trouble, { class: "io", outage: trouble === "outage" });
      }
      for (let count = trouble === "change" ? pick([1, 2, 3]) : 0; count > 0; count--) this.change();
      const all = this.rows.toSorted(ORDERS[this.order])
        .map(({ id, version, second }) => ({ id, version, at: this.spell(second, id) })).filter(isAsked);
      const page = all.slice(offset, offset + this.pageSize).map((row) => fromPlain(row));
      hasMore = offset + this.pageSize < all.length;
      yield { batch: Batch.of(page, countedLineage("", 0, 0)), position: offset + this.pageSize, endsPage: true };
    }
  }
}

/** The step as a server drives it, with a file that keeps what a checkpoint has covered. */
class Served {
  file = [];
  #stored = new Map();
  #storedLength = 0;

  constructor(service, store) {
    Object.assign(this, { service, store }).restart();
  }

  restart() {
    const { service, store } = this, { kind } = pointOf(service.spell(START, 0));
    const unit = pointOf(service.spell(START + 1, 0)).rank - pointOf(service.spell(START, 0)).rank;
    this.file.length = this.#storedLength;
    this.state = new StepState(true, this.#stored);
    const clock = { now: () => 1000 * service.now }, vars = new Map(), env = new Map();
    const context = {
      plan: { name: "flow", env },
      step: { id: "fetch", vars },
      scope: { vars, env, clock },
      host: { clock },
      state: this.state,
      store: { open: () => store },
      log() {},
    };
    const options = { field: { source: "at" }, lookback: { kind, amount: service.lateness * unit } };
    this.step = new IncrementalTransform(options, service, context, true);
  }

  /** Says whether the sync came to its end. */
  async sync() {
    let isComplete = true;
    const emit = (batch) => this.file.push(...batch.records().map(toPlain).map(nameOf));
    const fail = (_batch, _row, error) => (assert.match(error.message, /^(fault|outage)$/), isComplete = false);
    await this.step.process(Batch.of([null], countedLineage("tick", 0, 0)), { ...SILENT_REPORT, emit, fail });
    return isComplete;
  }

  checkpoint() {
    this.step.save();
    for (const [name, bytes] of this.state.takeChanges()) {
      bytes ? this.#stored.set(name, bytes) : this.#stored.delete(name);
    }
    this.#storedLength = this.file.length;
  }
}

const nameOf = ({ id, version }) => `${id}.${version}`;

async function play(service, store) {
  const served = new Served(service, store), { pick } = service;
  let highest = -Infinity;
  const commit = async () => {
    served.checkpoint();
    const crash = pick(["none", "none", "before", "after"]);
    if (crash === "before") served.restart();
    await served.step.acknowledge();
    if (crash === "after") served.restart(), await served.step.acknowledge();
    const [entry] = await readState(store, [{ scope: "bookmarks", key: "flow/fetch" }], 0);
    const rank = pointOf(entry?.value ?? null)?.rank ?? -Infinity;
    assert.ok(rank >= highest, "the bookmark has moved back");
    highest = rank;
    assert.equal(new Set(served.file).size, served.file.length, `a row came twice: ${served.file}`);
  };
  for (let step = 0; step < STEPS; step++) {
    for (let count = pick([0, 1, 4]); count > 0; count--) service.change();
    const isComplete = await served.sync();
    if (pick([false, false, false, true])) {
      served.restart();
      continue;
    }
    await commit();
    if (!isComplete) continue;
    // What a sync has missed as the pages changed, the next one gives.
    service.isQuiet = true;
    await served.sync();
    await commit();
    service.isQuiet = false;
    assert.deepEqual(service.rows.map(nameOf).filter((name) => !served.file.includes(name)), [], "rows were missed");
    const values = service.rows.map(({ second, id }) => pointOf(service.spell(second, id)).rank);
    assert.equal(highest, Math.max(...values));
  }
}

Deno.test("whatever the order, the changes and the crashes, each row is given once and the bookmark only advances", async () => {
  for (let seed = 1; seed <= SEEDS; seed++) {
    const service = new Service(randomOf(seed)), store = await openStore({ name: "memory" });
    await play(service, store).catch((cause) => {
      const { order, pageSize, comparison, lateness } = service;
      throw new Error(`seed ${seed}: ${JSON.stringify({ order, pageSize, comparison, lateness })}`, { cause });
    }).finally(() => store.close());
  }
});
