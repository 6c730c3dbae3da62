import { resolve } from "node:path";

/** Holds the inputs, which are kept between runs. */
export const DATA = resolve(Deno.env.get("SOHARA_BENCH_DIR") ?? `${import.meta.dirname}/.work`);
Deno.mkdirSync(DATA, { recursive: true });

/** Holds the outputs of this process, and is removed when it ends. Commands run here. */
export const WORK = Deno.makeTempDirSync({ dir: DATA, prefix: "run-" });
addEventListener("unload", () => Deno.removeSync(WORK, { recursive: true }));

export interface Measurement {
  seconds: number;
  /** Of all the metered program's threads. */
  cpuSeconds: number;
  megabytes: number;
}

export const quote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

/** Runs a shell command in the work folder and gives its stdout. */
export function shell(command: string): string {
  const { success, stdout, stderr } = new Deno.Command("bash", { args: ["-o", "pipefail", "-c", command], cwd: WORK })
    .outputSync();
  if (!success) throw new Error(`${command}\n${new TextDecoder().decode(stderr)}`);
  return new TextDecoder().decode(stdout);
}

/** Stands before the program whose peak memory is wanted. */
export const METERED = "/usr/bin/time -f '%M %U %S' -o peak.txt";

/**
 * The median of `rounds` runs of each command, as whole processes. The commands alternate, so that a change in the
 * machine's load hits all alike, and `clear` runs untimed before each.
 */
export function measure(commands: string[], rounds: number, clear: (index: number) => void): Measurement[] {
  const samples = commands.map((): Measurement[] => []);
  for (let round = 0; round < rounds; round++) {
    commands.forEach((command, index) => {
      clear(index);
      const start = performance.now();
      shell(command);
      const seconds = (performance.now() - start) / 1000;
      const [kibibytes, user, system] = Deno.readTextFileSync(`${WORK}/peak.txt`).split(" ").map(Number);
      samples[index].push({ seconds, cpuSeconds: user + system, megabytes: kibibytes * 1024 / 1e6 });
    });
  }
  return samples.map((runs) => ({
    seconds: median(runs.map((run) => run.seconds)),
    cpuSeconds: median(runs.map((run) => run.cpuSeconds)),
    megabytes: Math.max(...runs.map((run) => run.megabytes)),
  }));
}

export function median(numbers: number[]): number {
  const sorted = numbers.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
