import assert from "node:assert/strict";
import { builtInRegistry } from "../../src/runtime/registry.ts";
import { flowFilesOf } from "./flow_files.ts";
import { PARTS } from "./parts/mod.ts";
import { allParts, scenarioOf } from "./scenario.ts";
import { WATCHERS } from "./watchers.ts";

const site = { folder: "/flows", web: "http://127.0.0.1:1", mail: "smtp://127.0.0.1:2" };
const flows = Array.from({ length: 40_000 }, (_, seed) => scenarioOf(seed).flow);
const files = flows.flatMap((flow) => flowFilesOf(flow, site));

Deno.test("the generator draws every registered type of step", () => {
  const drawn = new Set(files.flatMap(({ steps }) => steps.map(({ kind, type }) => `${kind} ${type}`)));
  const registered = new Set(builtInRegistry().entries().map(({ kind, type }) => `${kind} ${type}`));
  assert.deepEqual([...registered.difference(drawn)], [], "add a part to tests/simulation/parts");
});

/**
 * The simulator has no sockets and no PostgreSQL, and a stand-in for its slots would only test our own idea of them.
 * bench/crash/mirror.ts kills real processes instead.
 */
const UNSIMULATED_TRIGGERS = ["postgres"];

Deno.test("the generator draws every registered type of trigger", async () => {
  const drawn = new Set(files.flatMap(({ triggers }) => triggers.map(({ type }) => type)));
  const registered = new Set((await builtInRegistry().loadTriggers()).map(({ type }) => type));
  assert.deepEqual(
    [...registered.difference(drawn)],
    UNSIMULATED_TRIGGERS,
    "add a watcher to tests/simulation/watchers.ts",
  );
});

Deno.test("the generator draws every part and every watcher", () => {
  const drawn = flows.flatMap(({ parts, watchers }) => [...allParts(parts).map(({ type }) => type), ...watchers]);
  assert.deepEqual(new Set(drawn), new Set([...Object.keys(PARTS), ...Object.keys(WATCHERS)]));
});
