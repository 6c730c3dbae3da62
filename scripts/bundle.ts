// Writes dist/sohara.js and its chunks. All that is special here serves start-up, which a shell user pays on every call.
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import "@platformatic/kafka";
import "re2js";
import "yaml";
import manifest from "../deno.json" with { type: "json" };
import parquetBinary from "../src/formats/parquet/binary.ts";
import { pageScript } from "../src/dashboard/script.ts";
import { BUNDLE_FLAGS, deno, WITHOUT_CACHE_PATHS } from "./deno.ts";
import { tieChunks } from "./tie_chunks.ts";
import { notices } from "./notices.ts";

/**
 * The flags are too long for a shebang, of which Linux reads 255 bytes. So they are on a line for the shell, which is a
 * comment to JavaScript.
 *
 * Deno would ask the network for a newer release of itself half a second into a run. It would also look for the chunks
 * beside a symlink to the command, and not beside the file that it leads to.
 */
const COMMAND = `#!/bin/sh
":" //; DENO_NO_UPDATE_CHECK=1 exec deno run ${BUNDLE_FLAGS.join(" ")} "$0" "$@"
const self = new URL(import.meta.url);
self.pathname = Deno.realPathSync(self).replaceAll("%", "%25");
await import(new URL("main.js", self));
`;

const scratch = await Deno.makeTempDir(), builtScript = `${scratch}/script.js`, importMap = `${scratch}/imports.json`;
addEventListener("unload", () => Deno.removeSync(scratch, { recursive: true }));
await Deno.writeTextFile(builtScript, `export const pageScript = async () => ${JSON.stringify(await pageScript())};`);
const binaryLoader = `${scratch}/binary.js`;
await Deno.writeTextFile(
  binaryLoader,
  'export default () => Deno.readFileSync(new URL("parquet-wasm.bin", import.meta.url));',
);
const re2Loader = `${scratch}/re2.js`;
await Deno.writeTextFile(
  re2Loader,
  'export default () => process.getBuiltinModule("node:module").createRequire(import.meta.url)("./re2js.cjs");',
);

const imports = {
  ...manifest.imports,
  // The browser build of `yaml` does the same without loading Node's built-in modules.
  yaml: new URL("../browser/index.js", import.meta.resolve("yaml")).href,
  // The bundle has no source to build the dashboard from, so it carries the result.
  [import.meta.resolve("../src/dashboard/script.ts")]: pathToFileURL(builtScript).href,
  // As Base64 in a chunk, five megabytes would be parsed and decoded by every thread.
  [import.meta.resolve("../src/formats/parquet/binary.ts")]: pathToFileURL(binaryLoader).href,
  // A chunk can't be loaded without waiting.
  [import.meta.resolve("../src/expr/pattern/re2.ts")]: pathToFileURL(re2Loader).href,
};

const ON_EVERY_THREAD = [
  "src/runtime/thread.ts",
  ...["files/source", "files/sink", "records/filter", "records/map"].map((step) => `src/components/${step}.ts`),
  ...["csv/reader", "csv/writer", "json/reader", "json/writer"].map((codec) => `src/formats/${codec}.ts`),
  // The command line shares these with steps that run on other threads, which would load all of it for their sake.
  "src/util/commas.ts",
  "package.json",
];

const EDITS: [pattern: RegExp, replacement: string][] = [
  // Deno reads every module that a literal `import()` names before it runs anything.
  [/\bimport\(("\.\/[^"]+\.js")\)/g, "import(String($1))"],
  // The bundler's `require` is in a chunk that all others load, and few of them call it.
  [
    /import ?\{ ?createRequire as (__deno_internal_createRequire) ?\} from "node:module";/g,
    'const $1=(url)=>(id)=>process.getBuiltinModule("node:module").createRequire(url)(id);',
  ],
  // The Kafka client's codecs are in a file that it looks for in its own package.
  [/"\.\.\/dist\/native\.wasm"/g, '"kafka-codecs.bin"'],
  WITHOUT_CACHE_PATHS,
];

await Deno.remove("dist", { recursive: true }).catch((error) => {
  if (!(error instanceof Deno.errors.NotFound)) throw error;
});
await Deno.writeTextFile(importMap, JSON.stringify({ imports }));
// No `--minify`: it inlines a `using` that is read only once, so that file is never closed.
const SPLIT = ["bundle", "--quiet", "--code-splitting"], draft = "dist/draft";
await deno(...SPLIT, `--outdir=${draft}`, `--import-map=${importMap}`, "main.ts");
exposeCommonJs(draft);
tieChunks(draft, [ON_EVERY_THREAD, ["src/cli/mod.ts", "src/cli/run/mod.ts"]]);
await deno(...SPLIT, "--outdir=dist", "--no-config", `${draft}/main.js`);
await Deno.remove(draft, { recursive: true });

for (const { name } of [...Deno.readDirSync("dist")]) {
  const source = await Deno.readTextFile(`dist/${name}`);
  await Deno.writeTextFile(`dist/${name}`, EDITS.reduce((text, edit) => text.replace(...edit), source));
}
await Deno.writeTextFile("dist/sohara.js", COMMAND, { mode: 0o755 });
await Deno.writeFile("dist/parquet-wasm.bin", parquetBinary());
const kafkaCodecs = createRequire(import.meta.resolve("@platformatic/kafka")).resolve("@platformatic/wasm-utils");
await Deno.copyFile(new URL("native.wasm", pathToFileURL(kafkaCodecs)), "dist/kafka-codecs.bin");
await Deno.copyFile(new URL("index.cjs", import.meta.resolve("re2js")), "dist/re2js.cjs");
await Deno.writeTextFile("dist/NOTICES.txt", await notices(["main.ts", "src/dashboard/page/main.tsx"]));
console.log("wrote dist/sohara.js");

/** The bundler gives an `import()` of a CommonJS module only its `default`, where Deno also gives its names. */
function exposeCommonJs(folder: string): void {
  const sources = new Map(
    Array.from(Deno.readDirSync(folder), ({ name }) => [name, Deno.readTextFileSync(`${folder}/${name}`)]),
  );
  const withNames = (call: string, target: string) =>
    /^export default require_\w+\(\);$/m.test(sources.get(target) ?? "")
      ? `${call}.then((module) => ({ ...module.default, ...module }))`
      : call;
  for (const [name, source] of sources) {
    Deno.writeTextFileSync(`${folder}/${name}`, source.replace(/\bimport\("\.\/([^"]+)"\)/g, withNames));
  }
}
