import assert from "node:assert/strict";
import { tryLock } from "../../src/storage/local/claims.ts";
import { Handles } from "../../src/storage/local/disk.ts";
import { scratch } from "../support/cli.ts";

const SPAWNER = `for (let n = 0; n < 150; n++) await new Deno.Command("true").output(); postMessage("done");`;

Deno.test("a file that has been closed is free at once, though another thread is starting children", async () => {
  using folder = scratch({ file: "" });
  const path = folder.path("file"), handles = new Handles();
  const worker = new Worker(`data:text/javascript,${encodeURIComponent(SPAWNER)}`, { type: "module" });
  let isDone = false, refusals = 0;
  worker.onmessage = () => isDone = true;
  while (!isDone) {
    for (let n = 0; n < 100; n++) {
      if (!tryLock(handles.get(path))) refusals++;
      handles.close(path);
    }
    await new Promise((resolve) => setTimeout(resolve));
  }
  worker.terminate();
  assert.equal(refusals, 0);
});
