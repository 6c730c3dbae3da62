import type { Page, Paging } from "../core/page.ts";
import type { Store } from "../core/store.ts";
import { readHistory } from "../durable/history.ts";
import type { RunRecord } from "../durable/run_file.ts";
import { DEFAULT_LIMIT, noPage } from "./desk.ts";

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
  const { folder, flow, id, after, limit = DEFAULT_LIMIT } = query;
  const runs = (await readHistory(store, { folder, flow })).filter((run) => id === undefined || run.id === id);
  const first = runs.findIndex((run) => run.id === after) + 1;
  if (after !== undefined && first === 0) throw noPage(after);
  const items = runs.slice(first, first + limit).map(itemOfRun);
  return { items, next: first + limit < runs.length ? items.at(-1)!.id : undefined };
}

export function itemOfRun({ format: _, startedAt, ...run }: RunRecord): RunItem {
  return { ...run, started: new Date(startedAt).toISOString() };
}
