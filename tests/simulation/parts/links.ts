// Parts that hand their records to another flow through the store.
import { type PartType, type Step, transform } from "./part.ts";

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

export const LINKS: Record<string, PartType> = {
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
};
