import { fromBytes, toBytes } from "../data/codec.ts";
import { unlessMissing } from "../util/paths.ts";
import { type Key, pagesOf, type Store } from "../contracts/store.ts";
import { HISTORY } from "../stored/keys.ts";
import { type RunRecord, RUNS_KEPT, runsFolder } from "./run_file.ts";

export interface HistoryQuery {
  /** The data folder, whose run files are moved into the store first. */
  folder?: string;
  /** By default, every flow of the store. */
  flow?: string;
  limit?: number;
}

/** Runs, newest first, with those that are going on now. */
export async function readHistory(
  store: Store,
  { folder, flow, limit = RUNS_KEPT }: HistoryQuery,
): Promise<RunRecord[]> {
  const running = folder === undefined ? [] : await fold(store, folder);
  const entries = flow === undefined
    ? (await Array.fromAsync(pagesOf(store, HISTORY))).flat()
    : await store.list([...HISTORY, flow], { reverse: true, limit });
  return [...running, ...entries.map(({ value }) => fromBytes<RunRecord>(value))]
    .filter((run) => flow === undefined || run.flow === flow)
    .sort((a, b) => b.startedAt - a.startedAt)
    .slice(0, limit);
}

/** Adds or replaces runs, and drops the oldest of their flows beyond `RUNS_KEPT`. */
export async function storeRuns(store: Store, runs: readonly RunRecord[]): Promise<void> {
  const keyOf = ({ flow, startedAt, id }: RunRecord): Key => [...HISTORY, flow, Math.floor(startedAt), id];
  await store.commit({ writes: runs.map((run) => ({ key: keyOf(run), value: toBytes(run) })) });
  for (const flow of new Set(runs.map(({ flow }) => flow))) {
    const entries = (await Array.fromAsync(pagesOf(store, [...HISTORY, flow]))).flat().slice(0, -RUNS_KEPT);
    if (entries.length > 0) await store.commit({ writes: entries.map(({ key }) => ({ key, value: null })) });
  }
}

/** Moves the files of runs that are over into the store, and gives the runs that are not. */
async function fold(store: Store, dataFolder: string): Promise<RunRecord[]> {
  const over = new Map<string, RunRecord>(), running: RunRecord[] = [];
  const flows = childrenOf(runsFolder(dataFolder), "isDirectory");
  for (const path of flows.flatMap((folder) => childrenOf(folder, "isFile"))) {
    const run = readRunFile(path);
    if (run?.status === "running") running.push(run);
    else if (run) over.set(path, run);
  }
  if (over.size > 0) await storeRuns(store, [...over.values()]);
  for (const path of over.keys()) unlessMissing(() => Deno.removeSync(path));
  return running;
}

/** A power cut or a full disk may have cut a line short, and a newer release may have written it. */
function readRunFile(path: string): RunRecord | undefined {
  using file = unlessMissing(() => Deno.openSync(path));
  const isOver = file?.tryLockSync(false);
  // Windows lets no one read a file that is locked, so there a run shows once it is over.
  if (!isOver && Deno.build.os === "windows") return undefined;
  const lines = unlessMissing(() => Deno.readTextFileSync(path))?.split("\n") ?? [];
  const run = lines.map(parsed).findLast((run) => run?.format === 1);
  if (!run) return undefined;
  return isOver && run.status === "running" ? { ...run, status: "killed" } : run;
}

function parsed(line: string): RunRecord | undefined {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

/** Another process may be folding or pruning the same files. */
function childrenOf(folder: string, kind: "isFile" | "isDirectory"): string[] {
  const children = unlessMissing(() => Array.from(Deno.readDirSync(folder))) ?? [];
  return children.filter((child) => child[kind]).map(({ name }) => `${folder}/${name}`);
}
