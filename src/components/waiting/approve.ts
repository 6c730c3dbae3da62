import { SoharaError } from "../../util/errors.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { Approver } from "./approver.ts";
import { noting, readingOption } from "./parking.ts";

const OPTIONS = {
  title: opt.template("What the owners are asked. By default, the start of the record.").optional(),
  owners: opt.list(opt.template(), "The names of those who may decide. By default, anyone may.").default([]),
  quorum: opt.integer("How many must approve. One rejection is enough.", { min: 1 }).default(1),
  exclude: opt.list(readingOption(), "Fields that name someone who may not decide, such as the requester.").default([]),
  timeout: opt.duration("How long to wait for the decision.").optional(),
  on_timeout: opt.choice(["reject", "approve", "remind"], "`remind` notifies again and waits as long again.")
    .default("reject"),
  allow_edit: opt.either(
    [opt.flag(), opt.list(opt.text())],
    "The fields that a decision may change, or `true` for all.",
  )
    .default(false),
  rejected_to: opt.target("The step that gets rejected records. Without it they count as filtered.").optional(),
  notify_to: opt.target("The step that gets a notice for each owner, with a signed link under `serve`.").optional(),
};

export type ApproveOptions = Checked<typeof OPTIONS>;

export default defineStep({
  kind: "control",
  type: "approve",
  main: "title",
  summary: "Stores each record until people approve or reject it.",
  details: "Each decision is applied once, and kept in an audit trail. Later steps read it as " +
    '`meta("approval.status")`, `.by`, `.approvers`, `.reason` and `.at`. See [approvals](stored-records.md#approvals).',
  example: '{ type: approve, title: "Refund ${amount}", owners: [ana, ben, cy], quorum: 2, exclude: requester }',
  options: OPTIONS,
  check({ owners, quorum, timeout, on_timeout, notify_to }) {
    const isFixed = owners.length > 0 && owners.every(({ parts }) => parts.every((part) => typeof part === "string"));
    if (isFixed && quorum > owners.length) {
      throw new SoharaError(`a quorum of ${quorum} can't be met; lower it to ${owners.length}, or add owners`);
    }
    if (timeout === 0) {
      throw new SoharaError('a "timeout" of 0 leaves no time to decide; leave it out to wait for ever');
    }
    if (on_timeout !== "reject" && !timeout) throw new SoharaError(`on_timeout: ${on_timeout} needs a "timeout"`);
    if (on_timeout === "remind" && !notify_to) throw new SoharaError('on_timeout: remind needs "notify_to"');
  },
  withoutWaiting: ({ id: step }) => ({
    apply(batch) {
      const facts = { id: "test", step, status: "approved", by: "test", at: new Date().toISOString(), reason: null };
      return batch.withLineage((row) => noting(batch.lineage(row), "approval", { ...facts, approvers: ["test"] }));
    },
  }),
  create: (options, context) => new Approver(options, context),
});
