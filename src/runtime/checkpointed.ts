import { SoharaError } from "../util/errors.ts";
import type { Outcome } from "../contracts/outcome.ts";
import { displayPath } from "../util/paths.ts";
import type { Plan } from "../contracts/plan.ts";
import type { InputStamp, Source } from "../contracts/source.ts";
import { Checkpointer, type CheckpointNote } from "../checkpoint/checkpointer.ts";
import { FlowKeys } from "../stored/keys.ts";
import {
  type Checkpoint,
  CheckpointCoordinator,
  type CoordinatorOptions,
  readCheckpoint,
} from "../checkpoint/coordinator.ts";
import { abandon, retire } from "../checkpoint/run_keeper.ts";
import { buildGraph } from "../engine/graph.ts";
import { emptyOutcome, execute, hostOf } from "../engine/run.ts";
import type { Session } from "./session.ts";

/** Runs a flow that has `checkpoint`, from its last commit if `resume` is set. It throws if the run can't begin. */
export async function runCheckpointed(plan: Plan, session: Session, resume: boolean): Promise<Outcome> {
  const store = await session.data.open(), keys = new FlowKeys(plan.name);
  const lease = await store.acquire(keys.lease, `a run (process ${Deno.pid})`);
  if (!lease) {
    const [holder] = await store.holders(keys.lease);
    throw new SoharaError(
      `the flow "${plan.name}" is in use by ${holder?.note ?? "another process"}; wait for that to end, ` +
        "or give this run a data folder of its own with --data",
    );
  }
  const options: CoordinatorOptions = {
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
    const inputs = await inputsOf(plan, session).catch((error) => phase === "ended" ? [] : Promise.reject(error));
    const carryOn = async (isResumed = false) => {
      const keeper = new Checkpointer(await CheckpointCoordinator.recover(options), inputs);
      const outcome = await execute(plan, { ...session.settings, keeper, host: { isResumed } });
      const canResume = outcome.status !== "succeeded" && outcome.read > 0 &&
        inputs.every(({ stamp }) => stamp !== null);
      if (canResume) {
        say("info", "--resume carries on from the last checkpoint, while the flow and its input stay as they are");
      }
      return outcome;
    };
    const change = last && changeSince(last.note!, plan, inputs);

    if (phase === "ended") {
      say("info", "the last run stopped while it was publishing its files; completing that");
      const outcome = await carryOn();
      if (!change || outcome.status !== "succeeded") return outcome;
    } else if (resume && phase === "reading") {
      if (change) throw new SoharaError(`can't resume: ${change}. Run without --resume to start over`);
      return await carryOn(true);
    } else if (resume && phase === "done" && !change) {
      say("info", "the last run finished, so there is nothing to resume; leave out --resume to run the flow again");
      return emptyOutcome(last!.runId);
    } else if (last && phase !== "done") {
      if (phase === "reading") say("warn", startingOver(last, change));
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
    host: hostOf(settings, new Map()),
    signal: new AbortController().signal,
    storage: { runId, openStore: () => data.open() },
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
