import assert from "node:assert/strict";
import { loadFlowSource } from "../../../src/server/flow_source.ts";
import { flowOf, nodesOn, numbered, OUT, upTo } from "./support.ts";

Deno.test("a trigger that only gets a new id is refused until it names its group, and then keeps its place", async () => {
  await using all = await nodesOn(flowOf([OUT]));
  const { folder, server, registry } = all.node;
  const edit = async (flow) => {
    folder.write("a.yaml", flow);
    await server.deploy(await loadFlowSource(folder.path("a.yaml"), { registry }));
  };
  all.send(numbered(upTo(8)));
  await all.settled();
  await assert.rejects(edit(flowOf([OUT], { id: "orders" })), /Set `group: sohara-a___in` to keep its place/);
  const twice = ["in", "too"].map((id) => ({ id, type: "memory", topic: "t", group: "g" }));
  await assert.rejects(edit(flowOf([OUT], {}, { triggers: twice })), /the triggers "in" and "too" both read/);
  await edit(flowOf([OUT], { id: "orders", group: "sohara-a___in" }));
  all.send(numbered(upTo(16, 8)));
  await all.wrote(upTo(16));
});
