import { cause } from "./cause.ts";
import { checkedText } from "./errors.ts";
import type { Session } from "./session.ts";
import type { Data, WorkerState, WriteOptions, Written } from "./types.ts";

export function stateOf(session: Session): WorkerState {
  /** To repeat a merge, an increment or a write with `expect` could change its outcome, so it is sent only once. */
  const write = async (
    type: string,
    scope: string,
    key: string,
    change: { op?: string; value?: unknown },
    options: WriteOptions = {},
  ): Promise<Written> => {
    const { ttl, expect } = options, isRepeatable = !change.op && !expect;
    const request = { type, ...address(scope, key), ...change, ttl, expect, ...cause.getStore() };
    const { written, value } = await session.request(request, isRepeatable);
    return { written: written as boolean, value };
  };
  return {
    get: async (scope, key) => (await session.request({ type: "get_state", ...address(scope, key) }, true)).value,
    async *list(scope) {
      let after: unknown;
      do {
        const { entries, next } = await session.request({
          type: "list_state",
          scope: checkedText("scope", scope),
          after,
        }, true);
        yield* entries as { key: string; value: Data }[];
        after = next ?? undefined;
      } while (after !== undefined);
    },
    set: (scope, key, value, options) => write("set_state", scope, key, { value }, options),
    merge: (scope, key, value, options) => write("set_state", scope, key, { op: "merge", value }, options),
    increment: (scope, key, value = 1, options) => write("set_state", scope, key, { op: "increment", value }, options),
    delete: (scope, key, options) => write("delete_state", scope, key, {}, options),
  };
}

function address(scope: unknown, key: unknown): { scope: string; key: string } {
  return { scope: checkedText("scope", scope), key: checkedText("key", key) };
}
