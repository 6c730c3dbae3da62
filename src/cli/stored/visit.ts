import { systemClock } from "../../util/clock.ts";
import type { LogEntry } from "../../contracts/context.ts";
import { formatDuration } from "../../util/duration.ts";
import type { Plan } from "../../contracts/plan.ts";
import type { Store } from "../../contracts/store.ts";
import { decide, listApprovals, listDecisions } from "../../stored/service/approvals.ts";
import { failBacklog, listBacklog } from "../../stored/service/backlog.ts";
import { listDeadLetters, resolveDeadLetters } from "../../stored/service/dead_letters.ts";
import type { Desk } from "../../stored/service/desk.ts";
import { listRuns } from "../../stored/service/history.ts";
import { secretsAround } from "../../stored/service/secrets.ts";
import { listWaiting, sendSignal } from "../../stored/service/signals.ts";
import { nextOptions, pruneOptions, type RunOptions } from "../../stored/service/run_options.ts";
import { isFolder } from "../../flow/files.ts";
import { FlowError, loadFlow } from "../../flow/mod.ts";
import { dataFolderOf, openStoreOf } from "../../runtime/data.ts";
import { builtInRegistry } from "../../runtime/registry.ts";
import { type RanOn, runOn, seeThrough } from "../../runtime/redrive.ts";
import type { SessionOptions } from "../../runtime/session.ts";
import { remoteAdapterOf } from "../../runtime/settings.ts";
import { openStore } from "../../store/mod.ts";
import { EXIT } from "../command.ts";
import { hasData } from "../data_folder.ts";
import { flowFile } from "../flow_argument.ts";
import { isLogged, reportEntry, reportError } from "../report.ts";
import { interruption } from "../signals.ts";
import { stderr } from "../terminal.ts";
import { plural } from "../words.ts";
import type { Counter, SharedInput } from "./counter.ts";
import { commandFor, leftInStore } from "./hints.ts";
import { servedCounter } from "./served.ts";

/** An empty store stands in for one that is not there. */
export function openFolder(flows: string, folder: string, dataFlag: string | undefined): Promise<Store> {
  const remote = remoteAdapterOf(flows);
  return openStore(remote || hasData(folder, dataFlag) ? { ...remote, folder } : { name: "memory" });
}

/**
 * Does a command's work through the server that has the flow. Without one it opens the store, and first lets what is
 * due there take effect. Only a command that `makesStore` leaves one behind where there was none. Gives the exit status.
 */
export async function visit(
  input: SharedInput,
  work: (counter: Counter) => Promise<number | void>,
  { makesStore = false } = {},
): Promise<number> {
  const served = await servedCounter({ ...input, flow: flowFile(input.flow) });
  if (served) return await work(served) ?? EXIT.success;
  const plan = await planOf(input.flow, input), folder = dataFolderOf(plan, input.data);
  const store = await (makesStore ? openStoreOf(plan.folder, folder) : openFolder(plan.folder, folder, input.data));
  try {
    const visit = new Visit(plan, store, folder, input, (await secretsAround(plan, builtInRegistry())).mask);
    await visit.catchUp();
    const status = await work(visit);
    await pruneOptions(store, plan.name);
    return visit.status || status || EXIT.success;
  } finally {
    await store.close();
  }
}

class Visit implements Desk, Counter {
  readonly listApprovals = listApprovals.bind(null, this);
  readonly listDecisions = listDecisions.bind(null, this);
  readonly listWaiting = listWaiting.bind(null, this);
  readonly listDeadLetters = listDeadLetters.bind(null, this);
  readonly listBacklog = listBacklog.bind(null, this);
  readonly failBacklog = failBacklog.bind(null, this);
  readonly decide = decide.bind(null, this);
  readonly resolveDeadLetters = resolveDeadLetters.bind(null, this);
  readonly sendSignal = sendSignal.bind(null, this);
  readonly listRuns: Counter["listRuns"] = (query) =>
    listRuns(this.store, { ...query, folder: this.folder, flow: this.flow });
  readonly clock = systemClock;
  readonly flow: string;
  /** That of the records which ran on in this process. */
  status: number = EXIT.success;
  obstacle?: RanOn["obstacle"];
  #signal?: AbortSignal;

  constructor(
    /** The flow as its file and the command line have it. */
    readonly written: Plan,
    readonly store: Store,
    readonly folder: string,
    readonly input: SharedInput,
    readonly mask: Desk["mask"],
  ) {
    this.flow = written.name;
  }

  plan(): Plan {
    return this.written;
  }

  get steps(): string[] {
    return this.written.steps.map(({ id }) => id);
  }

  get signals(): string[] {
    return this.written.steps.flatMap(({ type, options }) => type === "wait" && options.signal as string || []);
  }

  command(name: string): string {
    return commandFor(name, this.written, this.input.data);
  }

  async catchUp(): Promise<void> {
    await this.#runOn(await nextOptions(this.store, this.flow), runOn);
  }

  async apply(offsets: readonly number[], options: RunOptions | undefined): Promise<void> {
    const signal = this.#signal ??= interruption();
    await this.#runOn(options, (plan, session) => seeThrough(plan, offsets, { ...session, signal }));
  }

  async #runOn(options: RunOptions | undefined, start: (plan: Plan, session: SessionOptions) => Promise<RanOn>) {
    const { store, folder: data, input } = this, plan = options ? await this.#planWith(options) : this.written;
    const log = (entry: LogEntry) => void (isLogged(entry, input) && reportEntry(entry));
    const { outcome, obstacle } = await start(plan, { registry: builtInRegistry(), store, data, log });
    this.obstacle = obstacle;
    if (!outcome) return;
    if (outcome.error) this.status = reportError(outcome.error, input.debug);
    if (outcome.status === "interrupted") this.status = EXIT.interrupted;
    if (outcome.status !== "succeeded" || outcome.written + outcome.failed + outcome.parked === 0) return;
    const summary = `: wrote ${plural(outcome.written, "record")} in ${formatDuration(outcome.milliseconds)}`;
    stderr.print(["green", plan.name], summary, ...leftInStore(plan, outcome, input.data));
  }

  async #planWith(options: RunOptions): Promise<Plan> {
    const here = Deno.cwd();
    try {
      if (isFolder(options.folder)) Deno.chdir(options.folder);
      return await planOf(this.written.file!, this.input, options);
    } catch (error) {
      if (!(error instanceof FlowError)) throw error;
      const message = "the flow no longer takes the options that the records were run with, so it is used as written";
      reportEntry({ level: "warn", flow: this.flow, message });
      return this.written;
    } finally {
      Deno.chdir(here);
    }
  }
}

async function planOf(file: string, input: SharedInput, earlier?: RunOptions): Promise<Plan> {
  const { to, output, vars = [], settings = [] } = earlier ?? {};
  const overrides = { vars: new Map([...vars, ...input.var]), settings: [...settings, ...input.set], to, output };
  return (await loadFlow(file, { registry: builtInRegistry(), ...overrides })).plan;
}
