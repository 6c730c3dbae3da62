import type { Page } from "../../util/page.ts";
import type { decide, listApprovals, listDecisions } from "../../stored/service/approvals.ts";
import type { failBacklog, listBacklog } from "../../stored/service/backlog.ts";
import type { listDeadLetters, resolveDeadLetters } from "../../stored/service/dead_letters.ts";
import type { Desk } from "../../stored/service/desk.ts";
import type { RunItem, RunQuery } from "../../stored/service/history.ts";
import type { listWaiting, sendSignal } from "../../stored/service/signals.ts";
import type { RanOn } from "../../runtime/redrive.ts";
import type { Input } from "../command.ts";
import type { SHARED_FLAGS } from "./commands.ts";

export type SharedInput = Input<{ name: string; summary: string; flags: typeof SHARED_FLAGS }> & { flow: string };

type AtDesk<Operation> = Operation extends (desk: Desk, ...rest: infer Rest) => infer Result ? (...rest: Rest) => Result
  : never;

/** Where a command gets at one flow's stored records: the server that has the flow, or else the store. */
export interface Counter {
  input: SharedInput;
  /** The ids of the flow's steps, and the signals that they wait for if those are known. */
  steps: string[];
  signals?: string[];
  /** Why the last request could not be applied. */
  obstacle?: RanOn["obstacle"] | "served";
  /** A command line for this flow. */
  command(name: string): string;

  listApprovals: AtDesk<typeof listApprovals>;
  listDecisions: AtDesk<typeof listDecisions>;
  listWaiting: AtDesk<typeof listWaiting>;
  listDeadLetters: AtDesk<typeof listDeadLetters>;
  listBacklog: AtDesk<typeof listBacklog>;
  listRuns(query: RunQuery): Promise<Page<RunItem>>;
  decide: AtDesk<typeof decide>;
  resolveDeadLetters: AtDesk<typeof resolveDeadLetters>;
  failBacklog: AtDesk<typeof failBacklog>;
  sendSignal: AtDesk<typeof sendSignal>;
}
