import { DATA_FLAG, FLOW, FLOW_OR_FOLDER, type Input, JSON_FLAG, param, SET, TOKEN_FLAG, VAR } from "../command.ts";

const SHARED_FLAGS = { json: JSON_FLAG, data: DATA_FLAG, var: VAR, set: SET, "admin-token": TOKEN_FLAG };

/** What every command on stored records is given. */
export type StoredInput = Input<{ name: string; summary: string; flags: typeof SHARED_FLAGS }> & { flow: string };

const selecting = (things: string) => ({
  id: param.list("ID", `Only the ${things} with this id`),
  step: param.text("STEP", `Only the ${things}s of this step`),
});

const PAGING = {
  limit: param.integer("N", "List at most N; by default 50, and with --json all", 1),
  after: param.text("CURSOR", "List the page that follows, as the end of a page suggests"),
};

const DECIDING = {
  ...selecting("approval"),
  all: param.toggle("Decide all that wait"),
  as: param.text("NAME", "Who decides; by default, your user name"),
  version: param.integer("N", "The version that you saw; needed to approve what someone else has edited", 1),
  reason: param.text("TEXT", "Why, for the audit trail"),
  edit: param.pairs("FIELD=VALUE", "Change a field of the record, where the step has allow_edit"),
  ...SHARED_FLAGS,
};

const REDELIVERY =
  "The records then continue through the flow: in the server that has the flow, at the end of a run that has it, " +
  "or else in this process, where file sinks add to their files.";

export const APPROVALS = {
  name: "approvals",
  summary: "List the records that wait for approval, or past decisions",
  arguments: { flow: FLOW_OR_FOLDER },
  flags: {
    ...selecting("approval"),
    as: param.text("NAME", "Only those that this person has yet to decide, or with --decided has decided"),
    decided: param.toggle("List the audit trail: who decided what, when and why"),
    ...PAGING,
    ...SHARED_FLAGS,
  },
  examples: ["approvals refunds.yaml", "approvals refunds.yaml --decided --json"],
};

export const APPROVE = {
  name: "approve",
  summary: "Approve records that wait",
  details: `\`--id\` may be left out when just one waits. ${REDELIVERY}`,
  arguments: { flow: FLOW },
  flags: DECIDING,
  examples: ["approve refunds.yaml --all --as ana", "approve refunds.yaml --id review-mxk2a1f7q3z-1 --edit amount=80"],
};

export const REJECT = {
  ...APPROVE,
  name: "reject",
  summary: "Reject records that wait",
  examples: ['reject refunds.yaml --as ben --reason "no receipt"'],
};

export const SIGNAL = {
  name: "signal",
  summary: "Wake the records that wait for a signal, or list them",
  details: `A signal that no record waits for is kept for the step's \`keep_signals\`. ${REDELIVERY}`,
  arguments: {
    flow: FLOW_OR_FOLDER,
    name: param.text("NAME", "The signal; without it, the records that wait for a signal or a time are listed"),
  },
  flags: {
    key: param.text("KEY", "Wake the records that wait with this key"),
    all: param.toggle("Wake the records with any key"),
    payload: param.text("JSON", 'What later steps read as meta("signal.payload")'),
    ...PAGING,
    ...SHARED_FLAGS,
  },
  examples: ["signal orders.yaml", `signal orders.yaml paid --key 1042 --payload '{"amount": 19.90}'`],
};

export const DEAD_LETTERS = {
  name: "dead-letters",
  summary: "List, retry or drop the records that failed",
  details: "`retry` redrives a record: it enters the step that it failed at, in the flow as it is now. " +
    `\`--id\` may be left out when there is just one. ${REDELIVERY}`,
  arguments: {
    flow: FLOW_OR_FOLDER,
    action: param.choice("ACTION", ["list", "retry", "drop"], "By default list; one of"),
  },
  flags: { ...selecting("dead letter"), all: param.toggle("Retry or drop them all"), ...PAGING, ...SHARED_FLAGS },
  examples: ["dead-letters flows/", "dead-letters orders.yaml retry --all --step send"],
};

export const BACKLOG = {
  name: "backlog",
  summary: "List the records that wait for a destination, or make dead letters of them",
  details: "Under `serve`, a step that calls out stores its records while its destination is down or slow. " +
    "`fail` makes dead letters of them, after up to 4 seconds for a call that is under way. " +
    "`--id` may be left out when there is just one.",
  arguments: {
    flow: FLOW_OR_FOLDER,
    action: param.choice("ACTION", ["list", "fail"], "By default list; one of"),
  },
  flags: { ...selecting("record"), all: param.toggle("Fail them all"), ...PAGING, ...SHARED_FLAGS },
  examples: ["backlog flows/", "backlog orders.yaml fail --all --step send"],
};

export const HISTORY = {
  name: "history",
  summary: "List past runs, failed ones too",
  arguments: {
    path: param.text("FLOW|DIR", "A flow, or a folder for all its flows; by default, this folder", {
      completes: "file",
    }),
  },
  flags: {
    id: param.text("ID", "Show this run, with counts and time per step"),
    verbose: param.toggle("Show counts and time per step for every run", { short: "v" }),
    limit: param.integer("N", "List the last N runs; by default 20", 1),
    after: PAGING.after,
    ...SHARED_FLAGS,
  },
  examples: ["history", "history orders.yaml --limit 1 --verbose"],
};
