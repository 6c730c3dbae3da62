// The parts that generated flows are made of. Each has its steps, and beside them what it does to records, in plain
// code. A new type of step gets a part here, or among the sinks or the watchers.
import { SINKS } from "./sinks.ts";
import { TABLES } from "./tables.ts";

/** Every part takes and gives records of this shape. */
export interface Item {
  /** Tells the record from the others. */
  k: string;
  /** The number of its event. */
  e: number;
  /** Its group, 0 or 1. */
  g: number;
  /** The value that steps work on. */
  n: number;
}

export type Step = { id: string; kind: string; type: string; [option: string]: unknown };
export type Trigger = { id: string; type: string; [option: string]: unknown };

export interface Part {
  /** A name in `PARTS`. */
  type: string;
  /** It is also the id of the part's main step. */
  id: string;
  /** Further options of the main step. */
  options?: { errors_to?: string; [option: string]: unknown };
  /** For a `branch`: the parts that get a copy of each record. */
  branch?: Part[];
}

/** Where a flow finds the world outside. */
export interface Site {
  folder: string;
  web: string;
  mail: string;
}

export interface PartType {
  /** How often it is drawn, against the others. */
  weight: number;
  /** Records enter the first and leave the last. */
  steps(id: string, site: Site): Step[];
  /** By default, each step feeds the next. */
  edges?(id: string): string[][];
  /** Steps that stand outside that line. */
  aside?(id: string, site: Site): Step[];
  /** Makes the files that it reads. */
  prepare?(id: string, site: Site): void;
  /** The others are counted as filtered. */
  keeps?(item: Item): boolean;
  /** How many times each record passes its main step and `apply`. */
  rounds?: number;
  /** Gets all the records of one event. By default they pass unchanged. */
  apply?(items: Item[]): Item[];
  /** Its main step calls a destination that can be made to fail. */
  calls?: "web" | "mail" | "database";
  /** It needs all the records of an event, and gives nothing until it has them. */
  needsEvent?: true;
  /** It stores records, which under `run` go on only after the others have ended. */
  parks?: true;
  /** Which records of an event leave it together is a matter of timing. */
  scatters?: true;
  /** It makes new records of those of several events, so what follows belongs to no event. */
  gathers?: "by time" | "by count";
  /** It passes only the first record of each `k`. */
  isUnique?: true;
  /** The parts after it are a flow of their own, which begins with this trigger or source. */
  link?(id: string): { trigger?: Trigger; steps: Step[] };
  /** Where the records that reach it can be read back. */
  output?: "files" | "closed files" | "calls" | "state" | "table";
  only?: "serve" | "run";
}

const transform = (id: string, type: string, options: object = {}): Step => ({
  id,
  kind: "transform",
  type,
  ...options,
});
const control = (id: string, type: string, options: object = {}): Step => ({ id, kind: "control", type, ...options });
const add = (id: string, amount: number | string) => transform(id, "map", { expr: { n: `n + ${amount}` } });
const tidy = (id: string) => transform(`${id}-tidy`, "map", { project: ["k", "e", "g", "n"] });
const adding = (amount: (item: Item) => number) => (items: Item[]) =>
  items.map((item) => ({ ...item, n: item.n + amount(item) }));

const call = (id: string, { web }: Site) =>
  transform(id, "http", { method: "POST", url: `${web}/${id}/\${k}/\${n}`, as: "reply" });

const inTwo = (step: (id: string) => Step): PartType => ({
  weight: 3,
  steps: (id) => [step(id), transform(`${id}-key`, "add_field", { field: "k", value: "${k}.${i}" }), tidy(id)],
  apply: (items) => items.flatMap((item) => [0, 1].map((i) => ({ ...item, k: `${item.k}.${i}` }))),
});

/** What is gathered together depends on timing, so the records are taken out again. */
const gathering = (weight: number, type: string, options: object): PartType => ({
  weight,
  steps: (id) => [transform(id, type, options), transform(`${id}-open`, "split", { by: "items" })],
  scatters: true,
  gathers: "by time",
});
const COLLECT = { items: "collect($)" };

const joined = (first: (id: string, site: Site) => Step, last: (id: string) => Step) => ({
  steps: (id: string, site: Site) => [
    control(`${id}-fork`, "parallel", { branches: [id, `${id}-other`] }),
    first(id, site),
    add(`${id}-other`, 3),
    control(`${id}-join`, "join"),
    last(`${id}-sum`),
    tidy(id),
  ],
  edges: (id: string) => [[id, `${id}-join`], [`${id}-other`, `${id}-join`, `${id}-sum`, `${id}-tidy`]],
});

const linked = (weight: number, sink: (id: string) => object, link: PartType["link"], isUnique?: true): PartType => ({
  weight,
  steps: (id) => [{ id, kind: "sink", ...sink(id) } as Step],
  link,
  isUnique,
  scatters: true,
  only: "serve",
});
const toQueue = (id: string) => ({ type: "queue", topic: id });
const fromChange = (id: string) => [transform(`${id}-new`, "map", { expr: { $: "new" } })];

const byKey = (a: Item, b: Item) => a.k < b.k ? -1 : a.k > b.k ? 1 : 0;

export const PARTS: Record<string, PartType> = {
  map: { weight: 3, steps: (id) => [add(id, 1)], apply: adding(() => 1) },
  filter: {
    weight: 2,
    steps: (id) => [transform(id, "filter", { where: "n % 4 != 0" })],
    keeps: ({ n }) => n % 4 !== 0,
  },
  assert: {
    weight: 1,
    steps: (id) => [transform(id, "assert", { expect: "n % 5 != 0", on_fail: "filter" })],
    keeps: ({ n }) => n % 5 !== 0,
  },
  schema: { weight: 1, steps: (id) => [transform(id, "schema", { columns: [{ name: "n", type: "int" }] })] },
  split: inTwo((id) => transform(id, "split", { by: "[0, 1]", as: "i" })),
  foreach: inTwo((id) => control(id, "foreach", { over: "[0, 1]", as: "i" })),
  state: {
    weight: 1,
    steps: (id) => [transform(id, "state", { state: { seen: 0 }, expr: { seen: "state.seen + 1" } })],
  },
  lookup: { weight: 1, steps: (id) => [transform(id, "lookup", { scope: "none", key: "${k}" }), tidy(id)] },
  subflow: {
    weight: 1,
    steps: (id) => [control(id, "subflow", { flow: [add("inner", 2)] })],
    apply: adding(() => 2),
  },
  script: {
    weight: 0.01,
    steps: (id) => [transform(id, "script", { inline: "const transform = (item) => ({ ...item, n: item.n + 4 })" })],
    apply: adding(() => 4),
  },
  switch: {
    weight: 2,
    steps: (id) => [
      control(id, "switch", { cases: [{ when: "g == 0", to: `${id}-0` }], default: `${id}-1` }),
      add(`${id}-0`, 10),
      add(`${id}-1`, 20),
      tidy(id),
    ],
    edges: (id) => [[`${id}-0`, `${id}-tidy`], [`${id}-1`, `${id}-tidy`]],
    apply: adding(({ g }) => g === 0 ? 10 : 20),
  },
  loop: {
    weight: 2,
    steps: (id) => [control(id, "loop", { while: "n % 3 != 0", step: `${id}-body` }), add(`${id}-body`, 1), tidy(id)],
    edges: (id) => [[id, `${id}-tidy`]],
    apply: adding(({ n }) => (3 - n % 3) % 3),
  },
  "parallel, join": {
    weight: 1,
    ...joined((id) => transform(id, "add_field", { field: "more", value: 5 }), (id) => add(id, "more")),
    apply: adding(() => 8),
  },

  "parallel delay, join": {
    weight: 1.5,
    ...joined((id) => control(id, "delay", { duration: "700ms" }), (id) => add(id, 0)),
    apply: adding(() => 3),
  },
  "parallel delay, join of any": {
    weight: 1.5,
    steps: (id) => [
      control(`${id}-fork`, "parallel", { branches: [id, `${id}-other`] }),
      control(id, "delay", { duration: "700ms" }),
      add(`${id}-other`, 0),
      control(`${id}-join`, "join", { mode: "any" }),
    ],
    edges: (id) => [[id, `${id}-join`], [`${id}-other`, `${id}-join`]],
  },
  "loop of a delay": {
    weight: 1,
    steps: (id) => [
      control(id, "loop", { while: "n % 3 != 0", step: `${id}-body` }),
      control(`${id}-body`, "delay", { duration: "300ms" }),
      add(`${id}-more`, 1),
      tidy(id),
    ],
    edges: (id) => [[id, `${id}-tidy`], [`${id}-body`, `${id}-more`]],
    apply: adding(({ n }) => (3 - n % 3) % 3),
  },

  "call for one group": {
    weight: 2,
    steps: (id, site) => [
      control(`${id}-switch`, "switch", { cases: [{ when: "g == 0", to: id }], default: `${id}-other` }),
      call(id, site),
      add(`${id}-sum`, "reply.more"),
      add(`${id}-other`, 20),
      tidy(id),
    ],
    edges: (id) => [[id, `${id}-sum`, `${id}-tidy`], [`${id}-other`, `${id}-tidy`]],
    apply: adding(({ g }) => g === 0 ? 100 : 20),
    calls: "web",
  },
  "join with a call": {
    weight: 2,
    steps: (id, site) => [
      add(`${id}-fork`, 0),
      call(id, site),
      transform(`${id}-side`, "map", { project: ["k", "reply"] }),
      transform(`${id}-join`, "join", { with: `${id}-side`, on: ["k"], how: "inner" }),
      add(`${id}-sum`, "reply.more"),
      tidy(id),
    ],
    edges: (id) => [[`${id}-fork`, id, `${id}-side`], [`${id}-fork`, `${id}-join`, `${id}-sum`, `${id}-tidy`]],
    apply: adding(() => 100),
    calls: "web",
    needsEvent: true,
  },
  call: {
    weight: 10,
    steps: (id, site) => [call(id, site), add(`${id}-sum`, "reply.more"), tidy(id)],
    apply: adding(() => 100),
    calls: "web",
  },
  "loop of a call": {
    weight: 2,
    steps: (id, site) => [
      transform(`${id}-start`, "map", { expr: { i: "0" } }),
      control(`${id}-loop`, "loop", { while: "i < 2", step: id }),
      call(id, site),
      transform(`${id}-sum`, "map", { expr: { n: "n + reply.more", i: "i + 1" } }),
      tidy(id),
    ],
    edges: (id) => [[`${id}-start`, `${id}-loop`, `${id}-tidy`], [id, `${id}-sum`]],
    rounds: 2,
    apply: adding(() => 100),
    calls: "web",
  },
  "parallel call, join": {
    weight: 5,
    ...joined(call, (id) => add(id, "reply.more")),
    apply: adding(() => 103),
    calls: "web",
  },

  "sort, limit": {
    weight: 4,
    steps: (id) => [transform(id, "sort", { by: ["k"] }), transform(`${id}-limit`, "limit", { count: 2 })],
    apply: (items) => items.toSorted(byKey).slice(0, 2),
    needsEvent: true,
  },
  aggregate: {
    weight: 5,
    steps: (id) => [
      transform(id, "aggregate", { group_by: ["g"], reduce: { k: "min", e: "min", n: "sum" } }),
      tidy(id),
    ],
    apply: (items) =>
      Array.from(Map.groupBy(items, ({ g }) => g).values(), (group) => ({
        k: group.toSorted(byKey)[0].k,
        e: Math.min(...group.map(({ e }) => e)),
        g: group[0].g,
        n: group.reduce((sum, { n }) => sum + n, 0),
      })),
    needsEvent: true,
  },
  "batch of an event": {
    weight: 2,
    steps: (id) => [
      transform(id, "batch"),
      control(`${id}-open`, "foreach", { over: "items" }),
      transform(`${id}-size`, "map", { expr: { k: "item.k", e: "item.e", g: "item.g", n: "item.n + len(items)" } }),
      tidy(id),
    ],
    apply: (items) => adding(() => items.length)(items),
    needsEvent: true,
  },

  "batch within 20ms": gathering(2, "batch", { within: "20ms" }),
  "batch within 2s": gathering(3, "batch", { within: "2s", size: 4, group_by: ["g"] }),
  "window of time": gathering(3, "aggregate", { reduce: COLLECT, window: { size: "1s" } }),
  "window of a count": {
    ...gathering(1, "aggregate", { group_by: ["g"], reduce: COLLECT, window: { size: 1 } }),
    gathers: "by count",
  },
  dedup: { weight: 4, steps: (id) => [transform(id, "dedup", { keys: ["k"] })], isUnique: true, scatters: true },

  delay: { weight: 3, steps: (id) => [control(id, "delay", { duration: "700ms" })] },
  throttle: { weight: 1, steps: (id) => [control(id, "throttle", { rate: "20/s" })] },
  approve: {
    weight: 4,
    steps: (id) => [control(id, "approve", { owners: ["ana", "ben", "cy"], quorum: 2, allow_edit: ["n"] })],
    parks: true,
  },
  "approve on timeout": {
    weight: 1,
    steps: (id) => [control(id, "approve", { timeout: "1s", on_timeout: "approve" })],
    only: "serve",
  },
  "wait for a timeout": {
    weight: 1,
    steps: (id) => [
      control(id, "wait", { signal: "never", key: "k", timeout: "1s", timeout_to: `${id}-late` }),
      add(`${id}-late`, 7),
      tidy(id),
    ],
    edges: (id) => [[id, `${id}-tidy`], [`${id}-late`, `${id}-tidy`]],
    apply: adding(() => 7),
    only: "serve",
  },
  "wait for a signal": {
    weight: 2,
    steps: (id) => [control(id, "wait", { signal: "go", key: "k" })],
    parks: true,
  },

  queue: linked(3, toQueue, (id) => ({ trigger: { id: "from", type: "queue", topic: id }, steps: [] })),
  "ordered queue": linked(1, toQueue, (id) => ({
    steps: [{ id: "from", kind: "source", type: "queue", topic: id, order_by: "k" }],
  })),
  "shared state": linked(
    1,
    (id) => ({ type: "state", scope: id, key: "${k}" }),
    (id) => ({ trigger: { id: "from", type: "state", scope: id }, steps: fromChange(id) }),
    true,
  ),
  stream: linked(
    1,
    (id) => ({ type: "stream", stream: id, item: "${k}" }),
    (id) => ({ trigger: { id: "from", type: "stream", stream: id }, steps: fromChange(id) }),
    true,
  ),

  /** The step only gives the two branches a place to part. */
  branch: { weight: 10, steps: (id) => [add(id, 0)] },
  ...TABLES,
  ...SINKS,
};
