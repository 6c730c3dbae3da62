// Installs a `sohara` command that runs this checkout's bundle. Arguments, such as `--root DIR`, go to `deno install`.
import { BUNDLE_FLAGS, deno } from "./deno.ts";

const flags = ["--global", "--force", "--name=sohara", ...BUNDLE_FLAGS, ...Deno.args];
console.log((await deno("install", ...flags, "dist/sohara.js")).trimEnd());
