import assert from "node:assert/strict";
import { eventually, linesOf, spawnServer } from "../server/support.ts";
import { scratch } from "../support/cli.ts";

/**
 * Serves a flow from the trigger to a file, and kills the server each time the file has grown. The file must end up with
 * just these bodies, in their order. `isDrained` tells whether the broker has been told of all.
 */
export async function assertOnceThroughKills(trigger, bodies, isDrained, kills = Number(Deno.env.get("KILLS") ?? 3)) {
  const flow = { triggers: [{ ...trigger, prefetch: 8 }], steps: [{ kind: "sink", type: "file", path: "out.jsonl" }] };
  using folder = scratch({ "a.yaml": JSON.stringify(flow) });
  const written = () => linesOf(folder, "out.jsonl");
  for (let kill = 1; kill <= kills; kill++) {
    await using server = await spawnServer(folder);
    await eventually(() => assert.ok(written().length >= bodies.length * kill / (kills + 2), server.log()));
  }
  await using server = await spawnServer(folder);
  await eventually(async () => assert.ok(written().length >= bodies.length && await isDrained(), server.log()));
  await server.kill("SIGTERM");
  assert.deepEqual(written(), bodies);
}
