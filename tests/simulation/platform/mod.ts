// A simulated machine, on which the real `sohara` command runs unchanged. The platform's functions are substituted, and
// each acts for the simulated process that calls it. Code outside a simulation still gets the real ones.
import { readdirSync } from "node:fs";
import { registerHooks } from "node:module";
import type { Random } from "../../../bench/data.ts";

import { type Machine, sleep } from "../machine.ts";
import { substituteChildren } from "./children.ts";
import { SimulatedBroker, substituteBrokers } from "./broker.ts";
import { substituteDisk } from "./disk.ts";
import { substituteKv } from "./kv.ts";
import { freePort, serveMail, substituteNetwork } from "./network.ts";
import { current, Scheduler, SimulatedProcess, substitute } from "./scheduler.ts";
import { connect, substituteSockets } from "./sockets.ts";
import { substituteThreads } from "./threads.ts";
import { substituteRandomness, substituteTime } from "./time.ts";

const SOURCE = new URL("../../../src/", import.meta.url);
/** These run in a browser, in a sandbox or against servers that are not simulated. */
const NEVER_LOADED = /dashboard\/page|guest|kernels\/assembly|(nats|amqp|kafka)\/|postgres|otel|telemetry|\.d\.ts$/;
const IDLE_GRAIN = 2000;

substituteBrokers();
// The product gets `glob.ts` in the place of its library.
const hooks = registerHooks({
  resolve: (specifier, context, next) =>
    specifier.includes("tinyglobby") && context.parentURL?.startsWith(SOURCE.href)
      ? { url: import.meta.resolve("./glob.ts"), shortCircuit: true }
      : next(specifier, context),
});
// A module that is not yet loaded would arrive at a time of its own.
for (const file of readdirSync(SOURCE, { recursive: true }) as string[]) {
  if (file.endsWith(".ts") && !NEVER_LOADED.test(file)) await import(new URL(file, SOURCE).href);
}

hooks.deregister();
const { main } = await import("../../../src/cli/mod.ts");
const { STORAGES } = await import("../../../src/storage/mod.ts");
const { S3Storage } = await import("../../../src/storage/s3/mod.ts");

// Each process has variables and a client of its own, though they share the modules.
const storages = new WeakMap<SimulatedProcess, InstanceType<typeof S3Storage>>(), realS3 = STORAGES.get("s3")!;
STORAGES.set("s3", () => current() ? storages.get(current()!)! : realS3());

substituteTime();
substituteRandomness();
substituteDisk();
substituteKv();
substituteNetwork();
substituteSockets();
substituteThreads();
substituteChildren();
substituteProcess();

function substituteProcess(): void {
  const { pid } = Deno;
  Object.defineProperty(Deno, "pid", { get: () => current()?.pid ?? pid });
  substitute(console, "log", (process, _, line) => process.isAlive && process.stdout.push(line));
  substitute(console, "error", (process, _, line) => process.isAlive && process.stderr.push(line));
  for (const stream of [Deno.stdin, Deno.stdout, Deno.stderr]) substitute(stream, "isTerminal", () => false);
  substitute(Deno, "addSignalListener", (process, _, signal, listener) => {
    if (signal === "SIGTERM") process.onTerminate.add(listener);
  });
  substitute(Deno, "exit", (process, _, status) => (process.end(status), process.checkAlive()));
  // All processes share the real working folder, and every path in a scenario is absolute.
  substitute(Deno, "chdir", () => {});
  addEventListener("unhandledrejection", (event) => {
    if (!current()) return;
    event.preventDefault();
    current()!.fail(event.reason);
  });
}

/** Runs the work on a new simulated machine. `tasks` and `time` tell one course of events from another. */
export async function onSimulatedMachine<T>(
  random: Random,
  work: (machine: Machine) => Promise<T>,
): Promise<{ result: T; tasks: number; time: number }> {
  const scheduler = new Scheduler(random), processes = [new SimulatedProcess(scheduler, 0)];
  const grain = scheduler.timerGrain = [1, 100, 250, 250, 500, 500, 500, 500][random(8)];
  scheduler.maxLatency = [0, 0, 1, 1, 1, 3, 3, 12][random(8)];
  let idlers = 0;
  const machine: Machine = {
    slack: 1,
    spawn(args, variables = {}) {
      const process = new SimulatedProcess(scheduler, processes.length);
      storages.set(process, new S3Storage(() => variables));
      processes.push(process);
      process.later(() => main(args)).then((status) => process.end(status), (error) => process.fail(error));
      return process;
    },
    freePort,
    connect,
    serveMail: (receive) => Promise.resolve(serveMail(receive)),
    startBroker: (web, partitions) => new SimulatedBroker(web, partitions),
    async idle(milliseconds) {
      idlers++;
      scheduler.timerGrain = Math.max(grain, Math.min(IDLE_GRAIN, Math.floor(milliseconds / 4)));
      await sleep(milliseconds);
      if (--idlers === 0) scheduler.timerGrain = grain;
    },
  };
  const [scenario] = processes;
  const crashed = scenario.exited.then(() => Promise.reject(new Error(scenario.stderr.join("\n"))));
  try {
    const result = await scheduler.runUntil(Promise.race([scenario.later(() => work(machine)), crashed]));
    return { result, tasks: scheduler.taskCount, time: scheduler.now };
  } finally {
    for (const process of processes.reverse()) process.end("killed");
  }
}
