// Makes dist/sohara of the bundle. Arguments, such as `--target aarch64-apple-darwin`, go to `deno compile`.
import { BUNDLE_FLAGS, deno } from "./deno.ts";

// Deno would build this in, and the executable would export telemetry wherever it runs.
Deno.env.delete("OTEL_DENO");
// The bundle hides its `import()`s from Deno, and reads its wasm as a file, so the whole folder goes in.
await deno(
  "compile",
  ...BUNDLE_FLAGS,
  "--no-check",
  "--include=dist",
  "--output=dist/sohara",
  ...Deno.args,
  "dist/main.js",
);
