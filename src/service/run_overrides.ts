import { fromBytes, toBytes } from "../data/codec.ts";
import { CATEGORIES } from "../contracts/envelope.ts";
import { pagesOf, type Store } from "../contracts/store.ts";
import { RequestLog } from "../stored/request_log.ts";
import { FlowKeys } from "../stored/keys.ts";
import { StoredRecords } from "../stored/records.ts";

/** What a run's command line changed about its flow. The records that the run stored are redelivered with the same changes. */
export interface RunOverrides {
  /** The working folder, from which relative paths start. */
  folder: string;
  vars: [name: string, value: string][];
  settings: string[];
  to?: string;
  output?: string;
}

export async function saveOverrides(store: Store, flow: string, runId: string, overrides: RunOverrides): Promise<void> {
  await store.commit({ writes: [{ key: [...new FlowKeys(flow).runOptions, runId], value: toBytes(overrides) }] });
}

/** Runs with equal overrides share one object. */
export async function overridesByRun(store: Store, flow: string): Promise<Map<string | undefined, RunOverrides>> {
  const byRun = new Map<string | undefined, RunOverrides>(), byText = new Map<string, RunOverrides>();
  for await (const page of pagesOf(store, new FlowKeys(flow).runOptions)) {
    for (const { key, value } of page) {
      const overrides = fromBytes<RunOverrides>(value), text = JSON.stringify(overrides);
      if (!byText.has(text)) byText.set(text, overrides);
      byRun.set(key.at(-1) as string, byText.get(text)!);
    }
  }
  return byRun;
}

/** The overrides of the record that is redelivered next: one that a request names, or else the first to wake. */
export async function nextOverrides(store: Store, flow: string): Promise<RunOverrides | undefined> {
  const storedRecords = new StoredRecords(store, flow), { request } = await new RequestLog(store, flow).first() ?? {};
  const ids = request?.ids.slice(0, 1) ?? (await storedRecords.nextWakes(1)).map(({ id }) => id);
  const [next] = (await Promise.all(CATEGORIES.map((category) => storedRecords.find(category, ids)))).flat();
  const entry = next?.provenance.run && await store.get([...storedRecords.keys.runOptions, next.provenance.run]);
  return entry ? fromBytes(entry.value) : undefined;
}

/** Deletes the overrides once the flow has no stored records. A run saves them after its records, so list them first. */
export async function pruneOverrides(store: Store, flow: string): Promise<void> {
  const storedRecords = new StoredRecords(store, flow), entries = await store.list(storedRecords.keys.runOptions);
  if (entries.length === 0) return;
  for (const category of CATEGORIES) if ((await storedRecords.page(category, { limit: 1 })).length > 0) return;
  await store.commit({ writes: entries.map(({ key }) => ({ key, value: null })) });
}
