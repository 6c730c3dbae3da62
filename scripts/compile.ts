// Makes dist/sohara of the bundle. Arguments, such as `--target aarch64-apple-darwin`, go to `deno compile`.
import { BUNDLE_FLAGS, deno } from "./deno.ts";

// The bundle hides its `import()`s from Deno, and reads its wasm as a file, so each is named.
const chunks = Array.from(Deno.readDirSync("dist"), ({ name }) => name).filter((name) => /\.(js|bin)$/.test(name));
const includes = chunks.map((name) => `--include=dist/${name}`);
await deno(
  "compile",
  ...BUNDLE_FLAGS,
  "--no-check",
  ...includes,
  "--output=dist/sohara",
  ...Deno.args,
  "dist/sohara.js",
);
