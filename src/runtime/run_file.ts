import { LONGEST_ERROR, type Outcome, type StepCounts } from "../contracts/outcome.ts";

// Opening the store takes longer than most runs from a shell. So a run writes its history to a small file of its own,
// which it keeps locked while it lives, and whoever reads the history moves such files into the store.

/** One run in a flow's history. It is stored as JSON. */
export interface RunRecord extends Pick<Outcome, "read" | "written" | "failed" | "deadLetters" | "parked"> {
  format: 1;
  id: string;
  flow: string;
  /** `run-on`: a redrive of stored records, for a command such as `approve`. */
  kind: "run" | "resume" | "run-on" | "serve";
  /** `killed`: the process ended without recording a result, so there are no counts. */
  status: Outcome["status"] | "running" | "killed";
  /** Milliseconds since the epoch. */
  startedAt: number;
  milliseconds: number;
  /** With secrets masked. */
  error?: string;
  steps: ({ id: string } & StepCounts)[];
}

export type RunStart = Pick<RunRecord, "id" | "flow" | "kind" | "startedAt">;

/** Of each flow. */
export const RUNS_KEPT = 1000;
/** Listing a thousand files takes a millisecond, so only one run in this many does. */
const PRUNE_ONE_IN = 32;

export function recordOf(start: RunStart, outcome?: Outcome): RunRecord {
  const { read = 0, written = 0, failed = 0, deadLetters = 0, parked = 0, milliseconds = 0 } = outcome ?? {};
  return {
    format: 1,
    ...start,
    status: outcome?.status ?? "running",
    ...{ milliseconds, read, written, failed, deadLetters, parked },
    error: outcome?.error?.message.slice(0, LONGEST_ERROR),
    steps: Array.from(outcome?.steps ?? [], ([id, counts]) => ({ id, ...counts })),
  };
}

/** It has a folder for each flow. */
export function runsFolder(dataFolder: string): string {
  return `${dataFolder}/runs`;
}

/** Records the run that `work` makes. Where the history can't be written, the run goes on without. */
export async function recorded(
  dataFolder: string | undefined,
  start: RunStart,
  work: () => Promise<Outcome>,
): Promise<Outcome> {
  using file = dataFolder === undefined ? undefined : unlessItFails(() => create(dataFolder, start));
  const note = (outcome?: Outcome) =>
    unlessItFails(() => file?.writeSync(new TextEncoder().encode(JSON.stringify(recordOf(start, outcome)) + "\n")));
  note();
  const outcome = await work();
  note(outcome);
  return outcome;
}

function create(dataFolder: string, { id, flow }: RunStart): Deno.FsFile {
  const runs = runsFolder(dataFolder), folder = `${runs}/flow-${encodeURIComponent(flow)}`;
  const open = () => Deno.openSync(`${folder}/${id}.jsonl`, { write: true, createNew: true, mode: 0o600 });
  let file = unlessItFails(open);
  if (!file) {
    // A data folder that was there before may hold other things, which are not ours to hide from git.
    const ignored = unlessItFails(() => Deno.statSync(dataFolder)) ? runs : dataFolder;
    Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
    Deno.writeTextFileSync(`${ignored}/.gitignore`, "*\n");
    file = open();
  }
  file.lockSync(true);
  if (Math.random() * PRUNE_ONE_IN < 1) unlessItFails(() => prune(folder));
  return file;
}

/** Run ids sort by time. */
function prune(folder: string): void {
  const names = Array.from(Deno.readDirSync(folder), ({ name }) => name).sort();
  for (const name of names.slice(0, -RUNS_KEPT)) Deno.removeSync(`${folder}/${name}`);
}

function unlessItFails<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
