import { openStore } from "../../src/store/mod.ts";

export async function open(server, config = {}, folder = undefined) {
  const store = await openStore({ name: "redis", config: { url: server.url, ...config }, folder });
  return Object.assign(store, { [Symbol.asyncDispose]: () => store.close() });
}
