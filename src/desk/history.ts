import type { Page, Paging } from "../core/page.ts";
import type { Store } from "../core/store.ts";
import { readHistory } from "../durable/history.ts";
import type { RunRecord } from "../durable/run_file.ts";
import { pageIn } from "./desk.ts";

export interface RunItem extends Omit<RunRecord, "format" | "startedAt"> {
  /** ISO 8601. */
  started: string;
}

export interface RunQuery extends Paging {
  /** The data folder, where runs leave their records. */
  folder?: string;
  /** By default, every flow of the store. */
  flow?: string;
  id?: string;
}

/** Newest first. */
export async function listRuns(store: Store, query: RunQuery = {}): Promise<Page<RunItem>> {
  const runs = (await readHistory(store, query)).filter(({ id }) => id === (query.id ?? id));
  return pageIn(runs.map(itemOfRun), query, ({ id }) => id);
}

export function itemOfRun({ format: _, startedAt, ...run }: RunRecord): RunItem {
  return { ...run, started: new Date(startedAt).toISOString() };
}
