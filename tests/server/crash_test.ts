import { generated } from "../../bench/crash/generated.ts";
import { served } from "../../bench/crash/served.ts";
import { seeded } from "../../bench/data.ts";

Deno.test("a server that is killed under load again and again writes each acknowledged event once", async () => {
  await served.run(seeded(3), 3);
});

Deno.test("a server that is killed and reloaded on a generated flow holds the simulator's rules", async () => {
  await generated.run(seeded(3), 4);
});
