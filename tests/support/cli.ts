// Runs Sohara as a real process: from source, or whatever SOHARA_BIN names (an executable, or the bundle's .js file).
import { dirname, join, resolve } from "node:path";

export const ROOT = resolve(import.meta.dirname!, "../..");

/** The program and the arguments that come before Sohara's own. */
export const SOHARA = commandLine(Deno.env.get("SOHARA_BIN"));

/** It was made by `deno compile`. */
export const IS_EXECUTABLE = SOHARA.length === 1;

function commandLine(target?: string) {
  const deno = [Deno.execPath(), "run", "--quiet"];
  if (!target) return [...deno, "--allow-all", "--config", join(ROOT, "deno.json"), join(ROOT, "main.ts")];
  if (!target.endsWith(".js")) return [resolve(target)];
  const emptyCache = Deno.makeTempDirSync({ prefix: "sohara-cache-" });
  addEventListener("unload", () => Deno.removeSync(emptyCache, { recursive: true }));
  const ownFlags = Deno.readTextFileSync(target).split("\n", 2)[1].match(/(?<= )-[-A]\S*/g)!;
  return ["env", `DENO_DIR=${emptyCache}`, ...deno, ...ownFlags, "--no-remote", "--no-npm", resolve(target)];
}

export interface Surroundings {
  cwd?: string;
  env?: Record<string, string>;
}

/** Starts the process with all three streams piped. */
export function spawnSohara(args: string[], { cwd, env }: Surroundings = {}) {
  const [program, ...lead] = SOHARA;
  const streams = { stdin: "piped", stdout: "piped", stderr: "piped" } as const;
  return new Deno.Command(program, { args: [...lead, ...args], cwd, env, ...streams }).spawn();
}

/** Runs the process to its end. */
export async function sohara(args: string[], options: Surroundings & { stdin?: string | Uint8Array } = {}) {
  const child = spawnSohara(args, options);
  // The process may end without reading its input.
  const fed = new Blob([options.stdin ?? ""]).stream().pipeTo(child.stdin).catch(() => {});
  const [output] = await Promise.all([child.output(), fed]);
  return decoded(output);
}

/** Runs a bash script in which `sohara` and `deno` are commands. A pipeline fails if any part of it does. */
export async function shell(script: string, { cwd, env }: Surroundings = {}) {
  const quoted = SOHARA.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(" ");
  using bin = scratch({ sohara: `#!/bin/sh\nexec ${quoted} "$@"\n` });
  Deno.chmodSync(bin.path("sohara"), 0o755);
  const PATH = [bin.cwd, dirname(Deno.execPath()), Deno.env.get("PATH")].join(":");
  const args = ["-o", "pipefail", "-c", script];
  return decoded(await new Deno.Command("bash", { args, cwd, env: { PATH, ...env }, stdin: "null" }).output());
}

function decoded({ code, stdout, stderr }: Deno.CommandOutput) {
  return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
}

/** A temporary folder for `using`, which also serves as the `Surroundings` of a process. */
export function scratch(files: Record<string, string | Uint8Array> = {}) {
  const cwd = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "sohara-" }));
  const path = (name: string) => join(cwd, name);
  const write = (name: string, content: string | Uint8Array) => {
    Deno.mkdirSync(dirname(path(name)), { recursive: true });
    Deno.writeFileSync(path(name), typeof content === "string" ? new TextEncoder().encode(content) : content);
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  return {
    cwd,
    path,
    write,
    read: (name: string) => Deno.readTextFileSync(path(name)),
    [Symbol.dispose]: () => Deno.removeSync(cwd, { recursive: true }),
  };
}
