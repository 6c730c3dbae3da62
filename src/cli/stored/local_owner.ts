import type { LogEntry } from "../../contracts/context.ts";
import type { Outcome } from "../../contracts/outcome.ts";
import type { Plan } from "../../contracts/plan.ts";
import type { Store } from "../../contracts/store.ts";
import { isFolder } from "../../flow/files.ts";
import { FlowError, loadFlow } from "../../flow/mod.ts";
import { redeliver, type RedeliveryResult } from "../../runtime/redrive.ts";
import { builtInRegistry } from "../../runtime/registry.ts";
import type { RunOverrides } from "../../service/run_overrides.ts";
import { formatDuration } from "../../util/duration.ts";
import { EXIT } from "../command.ts";
import { storedRecordHints } from "../hints.ts";
import { isLogged, reportEntry, reportError } from "../report.ts";
import { servedFunctions } from "../served_functions.ts";
import { interruption } from "../signals.ts";
import { stderr } from "../terminal.ts";
import { plural } from "../text.ts";
import type { StoredInput } from "./declarations.ts";

const WHEN_APPLIED = {
  owned: "The process that has the flow will apply it; a run does so when it ends.",
  unfinished: "It is applied once the stopped run has been finished with `sohara run --resume`.",
  failed: "The next command on this flow tries again.",
};

/** Acts as the flow's owner where no server runs: it redelivers stored records in this process, and reports on that. */
export class LocalOwner {
  /** Set if a redelivery failed or was interrupted. */
  exitStatus: number = EXIT.success;
  readonly #plans = new Map<RunOverrides, Promise<Plan>>();
  #obstacle?: RedeliveryResult["obstacle"];
  #signal?: AbortSignal;

  constructor(readonly plan: Plan, readonly store: Store, readonly folder: string, readonly input: StoredInput) {}

  /** Applies the queued requests and wakes the records that are due, unless another process owns the flow. */
  async redeliver(overrides: RunOverrides | undefined): Promise<void> {
    const { store, folder: data, input } = this;
    const plan = overrides
      ? await this.#plans.getOrInsertComputed(overrides, () => this.#planWith(overrides))
      : this.plan;
    const log = (entry: LogEntry) => void (isLogged(entry, input) && reportEntry(entry));
    const { outcome, obstacle } = await redeliver(plan, {
      registry: builtInRegistry(),
      store,
      data,
      log,
      signal: this.#signal,
      workers: () => servedFunctions(plan, data),
    });
    this.#obstacle = obstacle;
    if (outcome) this.#report(plan, outcome);
  }

  /** Like `redeliver`, but Ctrl-C stops it gracefully. Gives whether to wait for another process that owns the flow. */
  async applyRequests(overrides: RunOverrides | undefined): Promise<boolean> {
    this.#signal ??= interruption();
    await this.redeliver(overrides);
    return this.#obstacle === "owned" && !this.#signal.aborted;
  }

  whenApplied(): string {
    return WHEN_APPLIED[this.#obstacle ?? "failed"];
  }

  #report(plan: Plan, outcome: Outcome): void {
    if (outcome.error) this.exitStatus = reportError(outcome.error, this.input.debug);
    if (outcome.status === "interrupted") this.exitStatus = EXIT.interrupted;
    if (outcome.status !== "succeeded" || outcome.written + outcome.failed + outcome.parked === 0) return;
    const summary = `: wrote ${plural(outcome.written, "record")} in ${formatDuration(outcome.milliseconds)}`;
    stderr.print(["green", plan.name], summary, ...storedRecordHints(plan, outcome, this.input.data));
  }

  async #planWith(overrides: RunOverrides): Promise<Plan> {
    const here = Deno.cwd();
    try {
      if (isFolder(overrides.folder)) Deno.chdir(overrides.folder);
      return await loadPlan({ ...this.input, flow: this.plan.file! }, overrides);
    } catch (error) {
      if (!(error instanceof FlowError)) throw error;
      const message = "the flow no longer takes the options that the records were run with, so it is used as written";
      reportEntry({ level: "warn", flow: this.plan.name, message });
      return this.plan;
    } finally {
      Deno.chdir(here);
    }
  }
}

/** The command's own `--var` and `--set` win over those of the `earlier` run. */
export async function loadPlan(input: StoredInput, earlier?: RunOverrides): Promise<Plan> {
  const { to, output, vars = [], settings = [] } = earlier ?? {};
  const overrides = { vars: new Map([...vars, ...input.var]), settings: [...settings, ...input.set], to, output };
  return (await loadFlow(input.flow, { registry: builtInRegistry(), ...overrides })).plan;
}
