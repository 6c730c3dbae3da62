import type { Run } from "../api/mod.ts";
import { type Page, pageIn, type Paging } from "../util/page.ts";
import type { Store } from "../contracts/store.ts";
import { readHistory } from "../runtime/history.ts";
import type { RunRecord } from "../runtime/run_file.ts";

export interface RunQuery extends Paging {
  /** The data folder, where runs leave their records. */
  folder?: string;
  /** By default, every flow of the store. */
  flow?: string;
  id?: string;
}

/** Newest first. */
export async function listRuns(store: Store, query: RunQuery = {}): Promise<Page<Run>> {
  const runs = (await readHistory(store, query)).filter(({ id }) => id === (query.id ?? id));
  return pageIn(runs.map(itemOfRun), query, ({ id }) => id);
}

export function itemOfRun({ format: _, startedAt, ...run }: RunRecord): Run {
  return { ...run, started: new Date(startedAt).toISOString() };
}
