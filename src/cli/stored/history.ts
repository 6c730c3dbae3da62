import { formatDuration } from "../../util/duration.ts";
import { SoharaError } from "../../util/errors.ts";
import { listRuns, type RunQuery } from "../../service/history.ts";
import { dataFolderOf } from "../../runtime/data.ts";
import { folderOf } from "../../runtime/settings.ts";
import type { Input } from "../command.ts";
import { isFolder } from "../../flow/files.ts";
import { stepTable } from "../run/summary.ts";
import type { HISTORY } from "./declarations.ts";
import type { Run } from "../../api/mod.ts";
import type { Page } from "../../util/page.ts";
import { printListing, timestamp } from "../listing.ts";
import { openIfExists, withClient } from "./connect.ts";

const RUNS = 20;

export default async function history(input: Input<typeof HISTORY>): Promise<number | void> {
  const { path = "." } = input;
  if (!isFolder(path)) {
    return await withClient(
      { ...input, flow: path },
      (client) => list((query) => client.list("history", query), false, input),
    );
  }
  const folder = dataFolderOf({ folder: path }, input.data);
  const store = await openIfExists(folderOf(path), folder, input.data);
  try {
    await list((query) => listRuns(store, { ...query, folder }), true, input);
  } finally {
    await store.close();
  }
}

async function list(
  runsOf: (query: RunQuery & { limit: number }) => Promise<Page<Run>>,
  isOfFolder: boolean,
  input: Input<typeof HISTORY>,
) {
  const { id, json, after, verbose, limit = RUNS } = input;
  const page = await runsOf({ id, after, limit });
  if (id !== undefined && page.items.length === 0) throw new SoharaError(`the history has no run "${id}"`);
  const tables = new Map<Run, string>();
  for (const run of verbose || id !== undefined ? page.items : []) {
    tables.set(run, await stepTable(new Map(run.steps.map((step) => [step.id, step]))));
  }
  await printListing({
    noun: "run",
    page: () => Promise.resolve(page),
    columns: {
      id: ({ id }) => id,
      started: ({ started }) => timestamp(started),
      flow: (run) => isOfFolder ? run.flow : "",
      kind: ({ kind }) => kind,
      status: ({ status }) => status,
      read: ifCounted(({ read }) => read),
      wrote: ifCounted(({ written }) => written),
      failed: ifCounted(({ failed }) => failed),
      parked: ifCounted(({ parked }) => parked),
      time: ifCounted(({ milliseconds }) => formatDuration(milliseconds)),
      error: ({ error }) => error ?? "",
    },
    details: (run) => `${run.id}\n${tables.get(run)}`,
  }, { json, after, limit, id: Array.from(tables.keys(), ({ id }) => id) });
}

/** A run's counts are stored as it ends. Until then they are unknown, and not zero. */
function ifCounted(cell: (run: Run) => string | number): (run: Run) => string | number {
  return (run) => (run.status === "running" || run.status === "killed") && run.milliseconds === 0 ? "" : cell(run);
}
