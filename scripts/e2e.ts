// Runs the tests that start Sohara as a process on the executable or bundle that is named. The others would learn
// nothing from it, as they import the source.
import { cpSync, globSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const STARTS_SOHARA = /\b(sohara|spawnSohara|spawnServer|shell)\(|"\.\/stage\.ts"/;
/** The rest count on Bash with GNU tools, on signals or on servers from Debian. */
const PORTABLE = ["tests/packaging/shipped_test.ts", "tests/engine/lanes_test.ts"];

const [target = "dist/sohara.js"] = Deno.args;
const files = Deno.build.os === "linux"
  ? globSync("tests/**/*_test.ts").filter((file) => STARTS_SOHARA.test(Deno.readTextFileSync(file))).sort()
  : PORTABLE;

// A copy, with neither source nor packages near it, and for an executable no chunks.
const folder = Deno.makeTempDirSync({ prefix: "sohara-" }), SOHARA_BIN = join(folder, basename(target));
addEventListener("unload", () => Deno.removeSync(folder, { recursive: true }));
if (target.endsWith(".js")) cpSync(dirname(target), folder, { recursive: true });
else Deno.copyFileSync(target, SOHARA_BIN);

const args = ["test", "--allow-all", "--no-check", "--parallel", ...files];
Deno.exit((await new Deno.Command(Deno.execPath(), { args, env: { SOHARA_BIN } }).spawn().status).code);
