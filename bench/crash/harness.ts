// What every crash scenario shares. A scenario kills real processes, and throws if a record was lost or doubled.
import { spawnSohara } from "../../tests/support/cli.ts";
import type { Random } from "../data.ts";

export interface Scenario {
  name: string;
  /** Kills at least this many processes, and gives a line about what it checked. */
  run(random: Random, kills: number): Promise<string>;
}

/** Arranges for `kill` to be called, and gives the function that cancels it. */
export type Moment = (kill: () => void) => () => void;

export const never: Moment = () => () => {};

export function after(milliseconds: number): Moment {
  return (kill) => {
    const timer = setTimeout(kill, milliseconds);
    return () => clearTimeout(timer);
  };
}

/** At the `count`th change to a file in the folder that is not hidden. No timer hits a window that short. */
export function atChange(folder: string, count: number): Moment {
  return (kill) => {
    const watcher = Deno.watchFs(folder);
    (async () => {
      for await (const { kind, paths } of watcher) {
        const isVisible = !paths.at(-1)!.slice(folder.length).includes("/.");
        if (kind !== "access" && isVisible && --count === 0) kill();
      }
    })();
    return () => watcher.close();
  };
}

/** Runs Sohara until it ends or its moment comes, and says whether it was killed. It throws if Sohara fails. */
export async function runUntil(moment: Moment, args: string[], cwd: string): Promise<boolean> {
  const child = spawnSohara(args, { cwd });
  const callOff = moment(() => {
    try {
      child.kill("SIGKILL");
    } catch {
      // It has just ended.
    }
  });
  await child.stdin.close();
  const { success, signal, stderr } = await child.output();
  callOff();
  if (!success && signal !== "SIGKILL") {
    throw new Error(`sohara ${args.join(" ")}: ${new TextDecoder().decode(stderr)}`);
  }
  return !success;
}
