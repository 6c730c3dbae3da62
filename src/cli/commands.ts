import { type Command, command, type CommandGroup } from "./command.ts";
import * as general from "./declarations.ts";
import * as serving from "./serving/declarations.ts";
import * as stored from "./stored/declarations.ts";

/** Every command, in the order of `--help`. Its code loads only when it is used. */
export const GROUPS: CommandGroup[] = [
  {
    title: "Write and run flows",
    commands: [
      command(general.INIT, () => import("./init.ts")),
      command(general.RUN, () => import("./run/mod.ts")),
      command(general.CONVERT, () => import("./run/convert.ts")),
      command(general.DESCRIBE, () => import("./run/describe.ts")),
      command(general.CHECK, () => import("./check.ts")),
      command(general.TEST, () => import("./test/mod.ts")),
      command(general.GRAPH, () => import("./graph/mod.ts")),
    ],
  },
  {
    title: "Serve flows",
    commands: [
      command(serving.SERVE, () => import("./serving/serve.ts")),
      command(serving.SEND, () => import("./serving/send.ts")),
      command(serving.STATE, () => import("./serving/state.ts")),
      command(serving.TRIGGERS, () => import("./serving/triggers.ts")),
      command(serving.WORKERS, () => import("./serving/workers.ts")),
      command(serving.WORKER, async () => ({ default: (await import("./serving/workers.ts")).worker })),
      command(serving.FUNCTIONS, () => import("./serving/functions.ts")),
      command(serving.CALL, () => import("./serving/call.ts")),
      command(serving.TAP, () => import("./serving/tap.ts")),
    ],
  },
  {
    title: "Work on stored records",
    commands: [
      command(stored.APPROVALS, () => import("./stored/approvals.ts")),
      command(stored.APPROVE, async () => ({ default: (await import("./stored/decide.ts")).deciding("approve") })),
      command(stored.REJECT, async () => ({ default: (await import("./stored/decide.ts")).deciding("reject") })),
      command(stored.SIGNAL, () => import("./stored/signal.ts")),
      command(stored.DEAD_LETTERS, () => import("./stored/dead_letters.ts")),
      command(stored.BACKLOG, () => import("./stored/backlog.ts")),
      command(stored.HISTORY, () => import("./stored/history.ts")),
    ],
  },
  {
    title: "Look things up",
    commands: [
      command(general.STEPS, () => import("./reference/steps.ts")),
      command(general.SCHEMA, () => import("./reference/schema.ts")),
      command(
        general.COMPLETIONS,
        async () => ({ default: (await import("./reference/completions.ts")).completionsFor(COMMANDS) }),
      ),
    ],
  },
];

export const COMMANDS: Command[] = GROUPS.flatMap((group) => group.commands);
