import { seeded } from "../../bench/crash/harness.ts";
import { byCount } from "../../bench/crash/runs.ts";

Deno.test("a run that is killed again and again leaves the files and dead letters of an unbroken one", async () => {
  await byCount(5000).run(seeded(7), 8);
});
