import { unlessAborted } from "../util/abort.ts";
import { SoharaError } from "../util/errors.ts";
import type { Outcome } from "../contracts/outcome.ts";
import { displayPath } from "../util/paths.ts";
import { partOf, type Plan } from "../contracts/plan.ts";
import type { InputStamp, Source } from "../contracts/source.ts";
import type { Checkpoint } from "../checkpoint/checkpoint_store.ts";
import { DurableCheckpoints } from "../checkpoint/durable_checkpoints.ts";
import { abandon, readCheckpoint, type RecoveryOptions, retire } from "../checkpoint/recovery.ts";
import { type CheckpointNote, CheckpointSchedule } from "../checkpoint/schedule.ts";
import { FlowKeys } from "../stored/keys.ts";
import { defaultHost } from "../engine/host.ts";
import { buildGraph } from "../engine/graph.ts";
import { movesBookmarks, replacesFile } from "./bookmarks.ts";
import { emptyOutcome, execute } from "./execute.ts";
import type { Session } from "./session.ts";

/**
 * Runs a flow that has `checkpoint` or that `movesBookmarks`, from its last checkpoint if `resume` is set. It throws if
 * the run can't begin.
 */
export async function runCheckpointed(plan: Plan, session: Session, resume: boolean): Promise<Outcome> {
  // After a finished run such a flow does nothing twice, so a script may pass `--resume` every night.
  const readsOn = await movesBookmarks(partOf(plan), session.settings.registry);
  const store = await session.data.open(), keys = new FlowKeys(plan.name);
  const lease = await store.acquire(keys.lease, `a run (process ${Deno.pid})`);
  if (!lease) {
    const [holder] = await store.holders(keys.lease);
    throw new SoharaError(
      `the flow "${plan.name}" is in use by ${holder?.note ?? "another process"}; wait for that to end` +
        (readsOn ? "" : ", or give this run a data folder of its own with --data"),
    );
  }
  const options: RecoveryOptions = {
    ...session.settings,
    store,
    lease,
    plan,
    scope: "run",
    runId: session.runId,
    folder: session.data.folder,
  };
  const say = (level: "info" | "warn", message: string) => session.settings.log({ level, flow: plan.name, message });
  try {
    const last = await readCheckpoint<CheckpointNote>(store, plan.name, "run"), phase = last?.note?.phase;
    // Publishing needs no input, and must be completed even if that has gone.
    const inputs = await unlessAborted(inputsOf(partOf(plan), session), [session.settings.signal]).catch((error) =>
      phase === "ended" ? [] : Promise.reject(error)
    );
    const carryOn = async () => {
      const checkpoints = await DurableCheckpoints.recover<CheckpointNote>(options);
      const schedule = new CheckpointSchedule(checkpoints, inputs);
      const outcome = await execute(partOf(plan), { ...session.settings, mode: "run", checkpoints, schedule });
      if (schedule.isResumable && outcome.status !== "succeeded" && outcome.read > 0) {
        say("info", "--resume carries on from the last checkpoint, while the flow and its input stay as they are");
      }
      return outcome;
    };
    const change = last && changeSince(last.note!, plan, inputs);

    if (phase === "ended") {
      say("info", "the last run stopped while it was publishing its files; completing that");
      const outcome = await carryOn();
      // A further sync would replace a file whose rows nobody has seen.
      const goesOn = readsOn ? !plan.steps.some(replacesFile) : change;
      if (!goesOn || outcome.status !== "succeeded") return outcome;
    } else if (resume && phase === "reading") {
      if (change) throw new SoharaError(`can't resume: ${change}. Run without --resume to start over`);
      return await carryOn();
    } else if (resume && phase === "done" && !change && !readsOn) {
      say("info", "the last run finished, so there is nothing to resume; leave out --resume to run the flow again");
      return emptyOutcome(last!.runId);
    } else if (last && phase !== "done") {
      if (phase === "reading" && plan.checkpoint) say("warn", startingOver(last, change));
      await abandon(options, last);
    }
    if (last) await retire(options, undefined);
    return await carryOn();
  } finally {
    await lease.release();
  }
}

async function inputsOf(plan: Plan, { runId, data, settings }: Session): Promise<InputStamp[]> {
  const sources = { ...plan, steps: plan.steps.filter(({ kind }) => kind === "source"), edges: [] };
  const nodes = await buildGraph(sources, {
    registry: settings.registry,
    mode: "run",
    host: { ...defaultHost(plan), clock: settings.clock, log: settings.log, dataFolder: settings.dataFolder },
    signal: new AbortController().signal,
    backend: { runId, openStore: () => data.open() },
  });
  return (await Promise.all(nodes.map(({ instance }) => (instance as Source).stamps?.() ?? []))).flat();
}

/** Why the records from here on would not be those that the stopped run was to get. */
function changeSince(note: CheckpointNote, plan: Plan, inputs: InputStamp[]): string | undefined {
  const once = note.inputs.find(({ stamp }) => stamp === null);
  if (once) return `${displayPath(once.name)} can't be read a second time (name a file as the input)`;
  if (note.fingerprint !== plan.fingerprint) {
    return "the flow, or the options given with it, changed since the checkpoint";
  }
  const before = new Map(note.inputs.map(({ name, stamp }) => [name, stamp]));
  const now = new Set(inputs.map(({ name }) => name));
  const other = inputs.find(({ name, stamp }) => before.get(name) !== stamp) ??
    note.inputs.find(({ name }) => !now.has(name));
  if (!other) return undefined;
  const how = !before.has(other.name) ? "was added" : now.has(other.name) ? "changed" : "was removed";
  return `the input ${displayPath(other.name)} ${how} since the checkpoint`;
}

function startingOver({ steps }: Checkpoint, change: string | undefined): string {
  const read = steps.reduce((sum, { type, counts }) => type.startsWith("source ") ? sum + counts.processed : sum, 0);
  const hint = change ? "" : ", where --resume would have carried on";
  return `starting over; the last run stopped after ${read} records${hint}. ` +
    "Its unfinished files, waiting records and dead letters are dropped; what it sent to other sinks is sent again";
}
