// Parts that hold records back: for the rest of their event, for others, for a time or for a person.
import { add, adding, control, type Item, type PartType, tidy, transform } from "./part.ts";

/** What is gathered together depends on timing, so the records are taken out again. */
const gathering = (weight: number, type: string, options: object): PartType => ({
  weight,
  steps: (id) => [transform(id, type, options), transform(`${id}-open`, "split", { by: "items" })],
  scatters: true,
  gathers: "by time",
});
const COLLECT = { items: "collect($)" };

const byKey = (a: Item, b: Item) => a.k < b.k ? -1 : a.k > b.k ? 1 : 0;

export const HOLDING: Record<string, PartType> = {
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
  pivot: {
    weight: 1,
    steps: (id) => [
      transform(id, "pivot", { group_by: ["k", "e"], on: "g", value: { n: "median(n)", seen: "count" } }),
      transform(`${id}-back`, "unpivot", { fields: "*_n", drop_nulls: true, value: "n" }),
      transform(`${id}-group`, "map", { expr: { g: "int(substr(name, 0, 1))" } }),
      tidy(id),
    ],
    apply: (items) =>
      Array.from(Map.groupBy(items, ({ k, e, g }) => `${k} ${e} ${g}`).values(), (group) => {
        const numbers = group.map(({ n }) => n).sort((a, b) => a - b), middle = (numbers.length - 1) / 2;
        return { ...group[0], n: (numbers[Math.floor(middle)] + numbers[Math.ceil(middle)]) / 2 };
      }),
    needsEvent: true,
  },
  describe: {
    weight: 1,
    steps: (id) => [
      transform(id, "describe"),
      transform(`${id}-one`, "aggregate", {
        reduce: {
          k: 'first(column == "k" ? min : null)',
          e: 'first(column == "e" ? min : null)',
          g: 'first(column == "g" ? min : null)',
          n: "max(count)",
        },
      }),
      tidy(id),
    ],
    apply: (items) =>
      items.toSorted(byKey).slice(0, 1).map(({ k }) => {
        const least = (name: "e" | "g") => Math.min(...items.map((item) => item[name]));
        return { k, e: least("e"), g: least("g"), n: items.length };
      }),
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
};
