// Plays a scenario on any machine. The world that it leaves has the rules that were broken.
import { existsSync } from "node:fs";
import type { Machine } from "./machine.ts";
import { playRun } from "./running.ts";
import type { Scenario } from "./scenario.ts";
import { playServed } from "./serving.ts";
import { World } from "./world.ts";

/** A folder in memory is much quicker than one on a disk, and no scenario cuts the power. */
const SCRATCH = existsSync("/dev/shm") ? "/dev/shm" : undefined;

export async function play(machine: Machine, { flow, schedule }: Scenario): Promise<World> {
  await using stack = new AsyncDisposableStack();
  const folder = Deno.realPathSync(Deno.makeTempDirSync({ dir: SCRATCH, prefix: "sohara-" }));
  stack.defer(() => Deno.removeSync(folder, { recursive: true }));
  const world = new World(machine, folder, flow);
  await world.open(stack);
  const playing = (flow.command === "serve" ? playServed : playRun)(world, schedule);
  await world.check(() => Promise.race([playing, world.cluster.failed]));
  return world;
}
