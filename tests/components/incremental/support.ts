import { readState } from "../../../src/messaging/shared_state.ts";
import { checkFlow } from "../../../src/flow/mod.ts";
import { toPlain } from "../../../src/mod.ts";
import { builtInRegistry } from "../../../src/runtime/registry.ts";
import { runPlan } from "../../../src/runtime/run.ts";
import { openStore } from "../../../src/store/mod.ts";
import { recordsOf } from "../../server/support.ts";
import { scratch } from "../../support/cli.ts";

export const at = (second) => new Date(Date.UTC(2026, 2, 1, 0, 0, second)).toISOString().replace(".000", "");

/** Orders with these ids, each changed in the second of its id. */
export const orders = (...ids) => ids.map((id) => ({ id, updated_at: at(id) }));

export const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

/** What a service answers that compares with `>`, sorts by the time and pages by offset. */
export function pageOf(rows, { updated_after, cursor = 0 }, size = 2) {
  const newer = rows.filter(({ updated_at }) => !updated_after || updated_at > updated_after)
    .sort((a, b) => a.updated_at.localeCompare(b.updated_at));
  const end = Number(cursor) + size;
  return { orders: newer.slice(Number(cursor), end), next_cursor: end < newer.length ? end : null };
}

/** The step that reads such a service. */
export const fetching = (url, incremental = {}) => ({
  id: "fetch",
  type: "http",
  url: `${url}/orders`,
  items: "orders",
  paginate: { cursor: "next_cursor" },
  incremental: { field: "updated_at", param: "updated_after", ...incremental },
});

export const APPEND = { id: "out", kind: "sink", type: "file", path: "out.jsonl", append: true };

export const idsIn = (folder) => recordsOf(folder, "out.jsonl").map(({ id }) => id);

/** A folder and a store, in which flows run one after another. */
export async function runs() {
  const folder = scratch(), store = await openStore({ name: "memory" }), registry = builtInRegistry();
  return {
    ...folder,
    store,
    /** `added` has the ids that the run has added to the file. */
    async run(steps, { flow, resume, signal, ...options } = {}) {
      const logs = [], before = idsIn(folder).length;
      const { plan } = await checkFlow({ steps: [...steps, APPEND], ...flow }, {
        registry,
        folder: folder.cwd,
        isRun: true,
        ...options,
      });
      const log = ({ level, message }) => level !== "debug" && logs.push(message);
      const outcome = await runPlan(plan, { registry, store, threads: 1, resume, signal, log });
      return { ...outcome, logs, message: outcome.error?.message, added: idsIn(folder).slice(before) };
    },
    async bookmark(key = "flow/fetch") {
      const [entry] = await readState(store, [{ scope: "bookmarks", key }], 0);
      return entry && toPlain(entry.value);
    },
    async [Symbol.asyncDispose]() {
      await store.close();
      folder[Symbol.dispose]();
    },
  };
}
