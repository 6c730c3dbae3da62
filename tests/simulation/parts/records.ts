// Parts that change, drop or route each record by itself.
import { add, adding, control, type Item, joined, type PartType, type Step, tidy, transform } from "./part.ts";

const copies = (items: Item[]) => items.flatMap((item) => [0, 1].map((i) => ({ ...item, k: `${item.k}.${i}` })));

const inTwo = (step: (id: string) => Step): PartType => ({
  weight: 3,
  steps: (id) => [step(id), transform(`${id}-key`, "add_field", { field: "k", value: "${k}.${i}" }), tidy(id)],
  apply: copies,
});

export const RECORDS: Record<string, PartType> = {
  map: { weight: 3, steps: (id) => [add(id, 1)], apply: adding(() => 1) },
  exec: {
    weight: 2,
    steps: (id) => [transform(id, "exec", { command: "add-seven", concurrency: 2 })],
    apply: adding(() => 7),
  },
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
  "rename, drop": {
    weight: 1,
    steps: (id) => [
      transform(`${id}-copy`, "map", { expr: { spare: "n", next: "n + 1" } }),
      transform(`${id}-drop`, "drop", { fields: ["spare"] }),
      transform(id, "rename", { fields: { next: "n" } }),
    ],
    apply: adding(() => 1),
  },
  select: { weight: 1, steps: (id) => [transform(id, "select", { fields: ["k", "e", "g", "n"] })] },
  "flatten, unflatten": {
    weight: 1,
    steps: (id) => [
      transform(`${id}-nest`, "rename", { fields: { n: "inner_n" } }),
      transform(`${id}-object`, "unflatten", { separator: "_" }),
      transform(id, "flatten", {}),
      transform(`${id}-back`, "rename", { fields: { "inner.*": "*" } }),
    ],
  },
  unpivot: {
    weight: 1,
    steps: (id) => [
      transform(`${id}-wide`, "map", { expr: { 0: "n", 1: "n" }, drop: "n" }),
      transform(id, "unpivot", { fields: ["0", "1"], name: "i", value: "n" }),
      transform(`${id}-key`, "add_field", { field: "k", value: "${k}.${i}" }),
      tidy(id),
    ],
    apply: copies,
  },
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
};
