#!/usr/bin/env node
// The `sohara` command of the npm package. Node.js runs it only on Windows, or where shortcut.cjs was not let run.
const { spawn } = require("node:child_process");
const process = require("node:process");
const { bundle, executable, flags, hasDeno } = require("./deno.cjs");

if (!hasDeno()) {
  console.error("error: the sohara command needs its optional dependency deno; install again without --omit=optional");
  process.exit(1);
}

const isWindows = process.platform === "win32";
const deno = executable(), args = ["run", ...flags(), bundle, ...process.argv.slice(2)];
const env = { ...process.env, DENO_NO_UPDATE_CHECK: "1" };

// Since Node.js 22.15, Deno can take this process over.
if (!isWindows) process.execve?.(deno, [deno, ...args], env);

// Ctrl-C reaches a whole process group, and Sohara takes a second signal as the order to exit at once. So the child
// has a group of its own and hears of each signal from here alone, except on Windows, where passing one on would kill.
const child = spawn(deno, args, { stdio: "inherit", env, detached: !isWindows });
const passOn = (signal) => isWindows || child.kill(signal);
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", isWindows ? "SIGBREAK" : "SIGQUIT"]) process.on(signal, passOn);

child.on("exit", (status, signal) => {
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
  else process.exitCode = status;
});
