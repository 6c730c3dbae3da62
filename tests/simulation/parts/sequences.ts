// Parts that work across the rows of an event. Most sort it first, as its records may come in any order.
import { type Item, type PartType, tidy, transform } from "./part.ts";

const sorted = (items: Item[]) => items.toSorted((a, b) => a.k < b.k ? -1 : a.k > b.k ? 1 : a.n - b.n);
const ORDER = ["k", "n"];

/** Of an item's group, the items before it. */
const before = (items: Item[], index: number) => items.slice(0, index).filter(({ g }) => g === items[index].g);

const afterSort = (type: string, options: object, apply: (items: Item[]) => Item[]): PartType => ({
  weight: 1,
  steps: (id) => [transform(id, "sort", { by: ORDER }), transform(`${id}-${type}`, type, options)],
  apply: (items) => apply(sorted(items)),
  needsEvent: true,
});

const blank = (id: string) => transform(`${id}-blank`, "map", { expr: { more: "null" } });

export const SEQUENCES: Record<string, PartType> = {
  "window of an event": {
    weight: 2,
    steps: (id) => [
      transform(id, "window", {
        partition_by: "g",
        order_by: ORDER,
        per_event: true,
        expr: { n: "sum(n) + total(count())" },
      }),
    ],
    apply: (items) =>
      sorted(items).map((item, index, all) => ({
        ...item,
        n: before(all, index).reduce((sum, { n }) => sum + n, item.n) + all.filter(({ g }) => g === item.g).length,
      })),
    needsEvent: true,
  },
  // A record that was counted and then replayed would be dropped, so the state must commit with the records.
  "streaming window": {
    weight: 2,
    steps: (id) => [
      transform(id, "window", { partition_by: "k", expr: { place: "row_number()" } }),
      transform(`${id}-first`, "filter", { where: "place == 1" }),
      tidy(id),
    ],
    isUnique: true,
    scatters: true,
  },
  "limit by": afterSort("limit", { count: 1, by: "g" }, (items) => items.filter((_, i) => !before(items, i).length)),
  tail: afterSort("tail", { count: 2 }, (items) => items.slice(-2)),
  "sample of all": afterSort("sample", { count: 1000, seed: 1 }, (items) => items),
  "sample of each": { weight: 0.5, steps: (id) => [transform(id, "sample", { fraction: 1, seed: 1 })] },
  "fill down": {
    weight: 0.5,
    steps: (id) => [blank(id), transform(id, "fill", { fields: ["n", "more"], by: "g" }), tidy(id)],
  },
  "fill with a value": {
    weight: 0.5,
    steps: (id) => [
      blank(id),
      transform(id, "fill", { fields: "more", value: 5 }),
      transform(`${id}-sum`, "map", { expr: { n: "n + more" } }),
      tidy(id),
    ],
    apply: (items) => items.map((item) => ({ ...item, n: item.n + 5 })),
  },
};
