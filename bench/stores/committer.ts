// One node that makes checkpoints one after another, and prints how long each took. Its arguments are the store as JSON,
// its own name, the time at which to begin, and for how many milliseconds to go on.
import { openStore } from "../../src/store/mod.ts";
import { sleep } from "../serve/process.ts";
import { checkpoint } from "./shapes.ts";

const [config, name, start, duration] = Deno.args;
const store = await openStore(JSON.parse(config)), lease = await store.acquire([name]), times = [];
await sleep(Number(start) - Date.now());
for (const end = performance.now() + Number(duration); performance.now() < end;) {
  const began = performance.now();
  await store.commit({ lease, ...checkpoint(name, 2) });
  times.push(performance.now() - began);
}
await store.close();
console.log(JSON.stringify(times));
