import { signal } from "@preact/signals";
import { queryString, setToken } from "./client.ts";

export type ViewName =
  | "overview"
  | "flow"
  | "approvals"
  | "dead-letters"
  | "waiting"
  | "backlog"
  | "events"
  | "history"
  | "triggers"
  | "state"
  | "server";

export type Params = Partial<Record<"flow" | "step" | "id" | "scope", string>>;

/** Where the operator is. It lives in the address's fragment, as `#/view?flow=…`. */
export const route = signal(read());
addEventListener("hashchange", () => route.value = read());

export function href(view: ViewName, params: Params = {}): string {
  return `#/${view}${queryString(params)}`;
}

export function go(view: ViewName, params?: Params): void {
  location.hash = href(view, params);
}

function read(): { view: string; params: Params } {
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (given) {
    setToken(given);
    history.replaceState(null, "", location.pathname);
  }
  const [, view, query] = /^#\/([^?]+)\??(.*)$/.exec(location.hash) ?? [, "overview", ""];
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}
