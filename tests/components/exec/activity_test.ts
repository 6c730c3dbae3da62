import assert from "node:assert/strict";
import { activityOf } from "../../../src/components/exec/activity.ts";
import { eventually } from "../../server/support.ts";

const READS = 'process.stdin.resume().on("end", process.exit);';
const CASES = [
  ["a program that reads", "reading", "cat"],
  ["a pipeline behind a shell", "reading", "sh", "-c", "cat | cat"],
  ["an event loop that has only its input", "idle", "node", "-e", `${READS} console.log()`],
  ["an event loop with a timer", "unknown", "node", "-e", `${READS} setTimeout(() => {}, 1e6); console.log()`],
  ["a program that sleeps", "busy", "sleep", "600"],
];

for (const [name, activity, program, ...args] of CASES) {
  Deno.test(`${name} is ${activity}`, { ignore: Deno.build.os !== "linux" }, async () => {
    await using child = new Deno.Command(program, { args, stdin: "piped", stdout: "piped" }).spawn();
    if (program === "node") await child.stdout.values({ preventCancel: true }).next();
    await eventually(() => assert.equal(activityOf(child.pid), activity));
    await child.stdin.close();
  });
}
