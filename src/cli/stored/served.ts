import { resolve } from "pathe";
import type { Page } from "../../util/page.ts";
import { type Fields, toPlain } from "../../data/value.ts";
import { wrapperToJson } from "../../data/wrapper.ts";
import type { Selection } from "../../stored/service/desk.ts";
import type { Tally } from "../../stored/service/requests.ts";
import { Admin } from "../serving/admin.ts";
import type { Counter, SharedInput } from "./counter.ts";
import { commandFor } from "./hints.ts";

/** The counter of the running server that has the flow, if one does. */
export async function servedCounter(input: SharedInput): Promise<Counter | undefined> {
  const admin = await Admin.ofServer(input.flow, input), file = resolve(Deno.cwd(), input.flow);
  const graph = (await admin?.list("flows"))?.find((each) => each.file === file);
  if (!admin || !graph) return undefined;
  const queryOf = ({ ids, ...rest }: Selection) => ({ id: ids, ...rest, flow: graph.name });

  const list = (path: string) => async <Item>(query: object = {}): Promise<Page<Item>> => {
    const page = await admin.call("GET", [path], { query: queryOf(query) }) as Fields;
    const items = (page.get("items") as Fields[]).map((item) => {
      // Users' values stay as they are, so that their numbers keep their spelling.
      const { flow, ...plain } = toPlain(item) as Record<string, unknown>;
      return {
        ...path === "history" && { flow },
        ...plain,
        record: item.get("record"),
        edits: item.get("edits"),
        ...path === "approvals" && { queued: (item.get("queued") as Fields[]).map((each) => Object.fromEntries(each)) },
      } as Item;
    });
    return { items, next: page.get("next") as string | undefined };
  };
  const request = async (method: string, parts: string[], selection: Selection, body?: object) =>
    toPlain(
      await admin.call(method, parts, { query: queryOf(selection), body: body && wrapperToJson(body) }),
    ) as Tally;

  return {
    input,
    steps: graph.steps.map(({ id }) => id),
    obstacle: "served",
    command: (name) => commandFor(name, { file }, input.data),
    listApprovals: list("approvals"),
    listDecisions: list("decisions"),
    listWaiting: list("waiting"),
    listDeadLetters: list("dead-letters"),
    listBacklog: list("backlog"),
    listRuns: list("history"),
    decide: (selection, { verdict, ...decision }) => request("POST", ["approvals", verdict], selection, decision),
    resolveDeadLetters: (selection, action) =>
      action === "retry"
        ? request("POST", ["dead-letters", "retry"], selection)
        : request("DELETE", ["dead-letters"], selection),
    failBacklog: (selection) => request("POST", ["backlog", "fail"], selection),
    sendSignal: ({ name, key, isForAll: all, payload }) =>
      request("POST", ["signals", name], {}, { key, all, payload }),
  };
}
