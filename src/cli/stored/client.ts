import type { RequestSummary, Run } from "../../api/mod.ts";
import { type Fields, toPlain } from "../../data/value.ts";
import { wrapperToJson } from "../../data/wrapper.ts";
import type {
  ApprovalItem,
  ApprovalQuery,
  AuditEntry,
  BacklogItem,
  DeadLetterItem,
  NewDecision,
  Selection,
  Signal,
  WaitingItem,
  WaitingQuery,
} from "../../service/mod.ts";
import type { Page } from "../../util/page.ts";
import type { AdminClient } from "../admin_client.ts";
import { commandFor } from "../hints.ts";
import type { StoredInput } from "./declarations.ts";

/** The items of each list, by its path. */
export interface Lists {
  approvals: ApprovalItem;
  decisions: AuditEntry;
  waiting: WaitingItem;
  "dead-letters": DeadLetterItem;
  backlog: BacklogItem;
  history: Run;
}

export type ListQuery = ApprovalQuery & WaitingQuery;

/** What a command knows about the flow, for its messages. */
export interface FlowFacts {
  name: string;
  file: string;
  steps: string[];
  /** The signals that its steps wait for. A server does not tell them. */
  signals?: string[];
  /** When a request that had to stay queued will be applied, as a sentence. */
  whenApplied(): string;
}

/** The commands' client for one flow's stored records. It makes the same calls whether or not a server runs. */
export class StoredClient {
  constructor(readonly admin: AdminClient, readonly flow: FlowFacts, readonly input: StoredInput) {}

  /** A command line for this flow, to suggest to the user. */
  command(name: string): string {
    return commandFor(name, this.flow, this.input.data);
  }

  /** The API caps the size of a page, so a large `limit` takes several calls. */
  async list<Name extends keyof Lists>(name: Name, query: ListQuery & { limit: number }): Promise<Page<Lists[Name]>> {
    const items: Lists[Name][] = [];
    let { after } = query;
    do {
      const paged = this.#queryOf({ ...query, after, limit: query.limit - items.length });
      const page = await this.admin.call("GET", [name], { query: paged }) as Fields;
      for (const item of page.get("items") as Fields[]) items.push(parseItem(name, item) as Lists[Name]);
      after = page.get("next") as string | undefined;
    } while (after !== undefined && items.length < query.limit);
    return { items, next: after };
  }

  decide(selection: Selection, { verdict, ...decision }: NewDecision): Promise<RequestSummary> {
    return this.#request("POST", ["approvals", verdict], selection, decision);
  }

  resolveDeadLetters(selection: Selection, action: "retry" | "drop"): Promise<RequestSummary> {
    return action === "retry"
      ? this.#request("POST", ["dead-letters", "retry"], selection)
      : this.#request("DELETE", ["dead-letters"], selection);
  }

  failBacklog(selection: Selection): Promise<RequestSummary> {
    return this.#request("POST", ["backlog", "fail"], selection);
  }

  sendSignal({ name, key, isForAll: all, payload }: Signal): Promise<RequestSummary> {
    // A URL can't have an empty, `.` or `..` segment.
    if (/^\.{0,2}$/.test(name)) return this.#request("POST", ["signals"], {}, { name, key, all, payload });
    return this.#request("POST", ["signals", name], {}, { key, all, payload });
  }

  async #request(method: string, path: string[], selection: Selection, body?: object): Promise<RequestSummary> {
    const call = { query: this.#queryOf(selection), body: body && wrapperToJson(body) };
    return toPlain(await this.admin.call(method, path, call)) as RequestSummary;
  }

  #queryOf({ ids, ...rest }: ListQuery) {
    return { id: ids, ...rest, flow: this.flow.name };
  }
}

/** Users' values stay `Value`s, so that their numbers keep their spelling. */
function parseItem(list: keyof Lists, fields: Fields): object {
  const item = toPlain(fields) as Record<string, unknown>;
  if (list !== "history") delete item.flow;
  for (const name of ["record", "edits", "meta"]) if (fields.has(name)) item[name] = fields.get(name);
  if (list === "approvals") item.queued = (fields.get("queued") as Fields[]).map((each) => Object.fromEntries(each));
  return item;
}
