import type { ParksRecords } from "../../contracts/capabilities.ts";
import type { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { batchOf, type Returned, type Stored } from "../../contracts/envelope.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { recordId } from "../../data/lineage.ts";
import { maskCredentials, maskRecord, maskValue } from "../../data/masking.ts";
import type { Operator } from "../../contracts/step.ts";
import type { Output } from "../../contracts/output.ts";
import type { Fields, Value } from "../../data/value.ts";
import type { Compiled } from "../../expr/compile.ts";
import { isBlank, needText } from "../../expr/convert.ts";
import { type CompiledTemplate, compileTemplate } from "../../expr/template.ts";
import type { ApproveOptions } from "./approve.ts";
import { auditLog, encodeEntry } from "./audit.ts";
import { findName, isBlankName } from "./names.ts";
import { type Notice, Notifier } from "./notices.ts";
import { compileReading, parkEach, parkedByType, required, withMetadata } from "./parking.ts";
import { applyDecision, applyTimeout, type DecisionResult } from "./decisions.ts";
import { type Answer, type Approval, decisionOf, toStored } from "./parked_data.ts";
import { Revisions, UNEDITED } from "./versions.ts";

export class Approver implements Operator, ParksRecords {
  readonly #title?: CompiledTemplate;
  readonly #owners: Compiled[];
  readonly #exclude: Compiled[];
  readonly #notifier: Notifier;
  readonly #mask: (text: string) => string;
  #revisions!: Revisions;

  constructor(readonly options: ApproveOptions, readonly context: StepContext) {
    const { scope, host } = context;
    this.#title = options.title && compileTemplate(options.title, scope);
    this.#owners = options.owners.map((owner) => compileReading(owner, scope));
    this.#exclude = options.exclude.map((name) => compileReading(name, scope));
    this.#notifier = new Notifier(context);
    this.#mask = host.mask;
  }

  /** Opens the store even if nothing is parked, because a run then applies the timeouts that are due when it ends. */
  async open(): Promise<void> {
    this.#revisions = new Revisions(await this.context.store.open(), this.context.plan.name);
  }

  async process(batch: Batch, out: Output): Promise<void> {
    const approvalOf = this.#bind(batch, out), wakeAt = this.#nextTimeout(), notices: Notice[] = [];
    let approval: Approval;
    await parkEach(batch, out, (row) => ({ wakeAt, data: toStored(approval = approvalOf(row)) }), (row, id) => {
      if (!this.options.notify_to) return;
      notices.push({ id, wakeAt, approval, record: batch.record(row), provenance: batch.lineage(row) });
    });
    await this.#notify(notices, out);
  }

  async unpark(returned: readonly Returned[], out: Output): Promise<void> {
    const { on_timeout, rejected_to } = this.options, { store, plan } = this.context;
    const settled = { approved: [] as Stored[], rejected: [] as Stored[] };
    const notices: Notice[] = [], entries: Uint8Array[] = [];
    for (const { parked, data, message, reply } of parkedByType(returned, "approve", out)) {
      const asked = await this.#revisions.complete(parked.id, data);
      let result: DecisionResult;
      if (message !== undefined) {
        try {
          result = applyDecision(asked, parked, decisionOf(message), this.#mask);
          // The next approver must not be shown the amount from before an edit.
          if (result.edits.size > 0) {
            result.approval.title = this.#titleOf(batchOf([{ ...parked, record: result.record }]), out)(0);
          }
        } catch (error) {
          if (!(error instanceof SoharaError)) throw error;
          reply(toStored<Answer>({ status: "refused", why: this.#mask(error.message) }));
          out.repark(parked);
          continue;
        }
      } else if (on_timeout === "remind") {
        const reminded = { ...parked, wakeAt: this.#nextTimeout() };
        out.repark(reminded);
        notices.push({ ...reminded, approval: asked, isReminder: true });
        continue;
      } else result = applyTimeout(asked, parked.record, on_timeout, parked.wakeAt!);

      const { status, by, reason, record, approval } = result, { id, step } = parked, { title, approvers } = approval;
      const facts = { id, step, status, by, at: new Date(result.at).toISOString(), reason };
      const edits = maskValue(result.edits, this.#mask) as Fields;
      entries.push(
        encodeEntry({ ...facts, title, version: asked.version, record: recordId(parked.provenance), edits }),
      );
      reply(toStored<Answer>({ status }));
      if (status === "counted") {
        out.repark({ ...parked, record, data: toStored(approval) });
        // An edit cancels the earlier approvals and the links that were sent, so the owners are notified again.
        if (edits.size > 0) notices.push({ ...parked, record, approval });
      } else settled[status].push(withMetadata({ ...parked, record }, "approval", { ...facts, approvers }));
    }
    if (entries.length > 0) {
      store.withCommit({ write: (transaction) => transaction.append(auditLog(plan.name), entries) });
    }
    await this.#notify(notices, out);
    if (rejected_to) await out.emit(batchOf(settled.rejected), rejected_to);
    else out.filtered(settled.rejected.length);
    await out.emit(batchOf(settled.approved));
  }

  #bind(batch: Batch, out: Output): (row: number) => Approval {
    const { quorum, allow_edit } = this.options, editable = allow_edit || [];
    const titleOf = this.#titleOf(batch, out);
    const ownersOf = this.#owners.map((owner) => required(owner, "owners", batch, out));
    const excludedOf = this.#exclude.map((name) => required(name, "exclude", batch, out, namesNobody));
    return (row) => {
      const excluded = namesIn(excludedOf.map((read) => read(row)));
      const owners = namesIn(ownersOf.map((read) => read(row))).filter((owner) => !findName(excluded, owner));
      if (ownersOf.length > 0 && owners.length < quorum) {
        const without = excluded.length > 0 ? ` without ${excluded.join(", ")}` : "";
        throw new RecordError(`a quorum of ${quorum} can't be met by the owners${without}: ${show(owners)}`);
      }
      return { type: "approve", title: titleOf(row), owners, excluded, quorum, editable, approvers: [], ...UNEDITED };
    };
  }

  #titleOf(batch: Batch, out: Output): (row: number) => string {
    const titleOf = this.#title?.bind(batch, out);
    return (row) => {
      const record = batch.record(row), provenance = batch.lineage(row);
      if (titleOf) return this.#mask(maskCredentials(titleOf(row), record, provenance));
      return show(maskRecord(record, provenance, this.#mask));
    };
  }

  #nextTimeout(): number | undefined {
    return this.options.timeout && this.context.host.clock.now() + this.options.timeout;
  }

  get notifies(): string | undefined {
    return this.options.notify_to;
  }

  async #notify(notices: Notice[], out: Output): Promise<void> {
    const { notify_to } = this.options;
    if (notify_to && notices.length > 0) await out.emit(await this.#notifier.batchOf(notices), notify_to);
  }
}

function namesNobody(value: Value): boolean {
  return isBlank(value) || namesIn([value]).length === 0;
}

/** Each value is a name or a list of names. */
function namesIn(values: Value[]): string[] {
  const names: string[] = [];
  for (const value of values.flat()) {
    const name = needText(value).trim();
    if (!isBlankName(name) && !findName(names, name)) names.push(name);
  }
  return names;
}
