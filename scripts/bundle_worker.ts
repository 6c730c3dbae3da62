// Writes dist/worker.js, the client that the package exports as `sohara/worker`, and its types. Neither needs another file.
import { deno, WITHOUT_CACHE_PATHS } from "./deno.ts";
import { notices } from "./notices.ts";

const ENTRY = "src/worker/mod.ts";
/** These import nothing. Declarations can't be made of the rest, as Deno's types and those of Node.js disagree. */
const DECLARED = ["types", "errors", "json"];
const EXPORTS = `export { LongNumber, WorkerError };
/** Begins to connect, and keeps the worker connected until it is closed. The server need not be running yet. */
export declare function connect(options: ConnectOptions): SoharaWorker;
`;

const scratch = await Deno.makeTempDir();
addEventListener("unload", () => Deno.removeSync(scratch, { recursive: true }));

await deno("bundle", "--quiet", `--output=${scratch}/worker.js`, ENTRY);
const licences = (await notices([ENTRY])).replace(/^/gm, "// ");
const code = Deno.readTextFileSync(`${scratch}/worker.js`).replace(...WITHOUT_CACHE_PATHS);
await Deno.writeTextFile("dist/worker.js", `${code}\n${licences}\n`);

await deno(
  "transpile",
  "--quiet",
  "--declaration",
  `--outdir=${scratch}`,
  ...DECLARED.map((name) => `src/worker/${name}.ts`),
);
const declarations = DECLARED.map((name) => Deno.readTextFileSync(`${scratch}/src/worker/${name}.d.ts`)).join("");
await Deno.writeTextFile("dist/worker.d.ts", declarations.replace(/^\/\/\/.*\n|^export (?=declare)/gm, "") + EXPORTS);
console.log("wrote dist/worker.js");
