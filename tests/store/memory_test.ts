import assert from "node:assert/strict";
import { openStore } from "../../src/store/mod.ts";
import { contract } from "./contract.ts";

for (const [name, check] of Object.entries(contract)) {
  Deno.test(`memory: ${name}`, async () => {
    const store = await openStore({ name: "memory" });
    await check(store, store).finally(() => store.close());
  });
}

Deno.test("an unknown adapter lists the known ones", async () => {
  await assert.rejects(openStore({ name: "memroy" }), /the adapters are .*memory.*Did you mean "memory"/);
});
