// Makes dist/sohara of the bundle. Arguments, such as `--target aarch64-apple-darwin`, go to `deno compile`.
import { BUNDLE_FLAGS, deno } from "./deno.ts";

/** An executable caches the code of its static imports alone, so those include what a plain run would load later. */
const PRELOADED = ["src/cli/run/mod.ts", "src/components/files/source.ts", "src/components/files/sink.ts"];
const ENTRY = "dist/executable.mjs";

const names = Array.from(Deno.readDirSync("dist"), ({ name }) => name);
const chunks = names.filter((name) => name.endsWith(".js") && name !== "sohara.js");

/** The bundler heads each module with a comment that has its path. */
function chunkOf(path: string): string {
  const chunk = chunks.find((name) => Deno.readTextFileSync(`dist/${name}`).includes(`\n// ${path}\n`));
  if (!chunk) throw new Error(`no chunk holds ${path}`);
  return chunk;
}

Deno.writeTextFileSync(ENTRY, [...PRELOADED, "main.ts"].map((path) => `import "./${chunkOf(path)}";\n`).join(""));
// Deno would build this in, and the executable would export telemetry wherever it runs.
Deno.env.delete("OTEL_DENO");
// The bundle hides its `import()`s from Deno, and reads its wasm as a file, so the whole folder goes in.
await deno("compile", ...BUNDLE_FLAGS, "--no-check", "--include=dist", "--output=dist/sohara", ...Deno.args, ENTRY);
