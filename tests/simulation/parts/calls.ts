// Parts that call the web service, in each of the places where a failure is hard to handle.
import { add, adding, control, joined, type PartType, type Site, tidy, transform } from "./part.ts";

const call = (id: string, { web }: Site) =>
  transform(id, "http", { method: "POST", url: `${web}/${id}/\${k}/\${n}`, as: "reply" });

export const CALLS: Record<string, PartType> = {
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
  // The record is the one row of its first page, and so is on its way while the second is refused and asked for again.
  sync: {
    weight: 0,
    steps: (id, { web }) => [
      transform(id, "http", {
        url: `${web}/sync?k=\${k}&e=\${e}&g=\${g}&n=\${n}`,
        items: "rows",
        paginate: { cursor: "next" },
        incremental: { field: "n", key: "${k}" },
      }),
    ],
    isUnique: true,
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
};
