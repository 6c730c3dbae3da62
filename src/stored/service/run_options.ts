import { fromBytes, toBytes } from "../../data/codec.ts";
import { CATEGORIES } from "../../contracts/envelope.ts";
import { pagesOf, type Store } from "../../contracts/store.ts";
import { RequestLog } from "../request_log.ts";
import { FlowKeys } from "../keys.ts";
import { StoredRecords } from "../records.ts";

/** What a run's command line changed about its flow. The records that it set aside run on under the same. */
export interface RunOptions {
  /** The working folder, which the paths among them start from. */
  folder: string;
  vars: [name: string, value: string][];
  settings: string[];
  to?: string;
  output?: string;
}

export async function rememberOptions(store: Store, flow: string, runId: string, options: RunOptions): Promise<void> {
  await store.commit({ writes: [{ key: [...new FlowKeys(flow).runOptions, runId], value: toBytes(options) }] });
}

/** By run. Runs with equal options share one object. */
export async function recallOptions(store: Store, flow: string): Promise<Map<string | undefined, RunOptions>> {
  const byRun = new Map<string | undefined, RunOptions>(), byText = new Map<string, RunOptions>();
  for await (const page of pagesOf(store, new FlowKeys(flow).runOptions)) {
    for (const { key, value } of page) {
      const options = fromBytes<RunOptions>(value), text = JSON.stringify(options);
      if (!byText.has(text)) byText.set(text, options);
      byRun.set(key.at(-1) as string, byText.get(text)!);
    }
  }
  return byRun;
}

/** Those of the record that is next to run on: one that a request names, or else the first to wake. */
export async function nextOptions(store: Store, flow: string): Promise<RunOptions | undefined> {
  const storedRecords = new StoredRecords(store, flow), { request } = await new RequestLog(store, flow).first() ?? {};
  const ids = request?.ids.slice(0, 1) ?? (await storedRecords.nextWakes(1)).map(({ id }) => id);
  const [next] = (await Promise.all(CATEGORIES.map((category) => storedRecords.find(category, ids)))).flat();
  const entry = next?.provenance.run && await store.get([...storedRecords.keys.runOptions, next.provenance.run]);
  return entry ? fromBytes(entry.value) : undefined;
}

/** Options are stored after their run's records, so those listed before the shelves were found empty have no use. */
export async function pruneOptions(store: Store, flow: string): Promise<void> {
  const storedRecords = new StoredRecords(store, flow), entries = await store.list(storedRecords.keys.runOptions);
  if (entries.length === 0) return;
  for (const category of CATEGORIES) if ((await storedRecords.page(category, { limit: 1 })).length > 0) return;
  await store.commit({ writes: entries.map(({ key }) => ({ key, value: null })) });
}
