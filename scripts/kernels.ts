// Builds each file of src/kernels/assembly into src/kernels/built. Arguments name the files to build, without `.ts`.
// With `--check` it writes nothing, and fails if a built file is not what its source gives.
import asc from "assemblyscript/asc";
import binaryen from "assemblyscript/binaryen";
import { INITIAL_PAGES, MAX_PAGES } from "../src/kernels/load.ts";

const SOURCES = "src/kernels/assembly", BUILT = "src/kernels/built";

const OPTIONS = [
  ...["-O3", "--noAssert", "--runtime", "stub", "--use", "abort=", "--enable", "simd,threads", "--noExportMemory"],
  ...["--importMemory", "--sharedMemory", "--initialMemory", `${INITIAL_PAGES}`, "--maximumMemory", `${MAX_PAGES}`],
];

async function compile(file: string): Promise<Uint8Array> {
  let text = "";
  const { error, stderr } = await asc.main([`${SOURCES}/${file}`, ...OPTIONS, "--textFile", "text"], {
    readFile: (name) => withHelpersInlined(name, name === `${SOURCES}/${file}`),
    writeFile: (_, contents) => void (text = contents as string),
  });
  if (error) fail(`${stderr.toString()}${file}: ${error.message}`);
  // All modules have one memory, so the static data of one would overwrite that of another.
  if (/^ \(data /m.test(text)) fail(`${file} has static data. Pass tables in as arguments`);
  return binaryen.parseText(withVectorsHoisted(text)).emitBinary();
}

/** Every function but a module's kernels is inlined. The sources can't say so, since `deno fmt` drops `@inline`. */
function withHelpersInlined(path: string, isModule: boolean): string | null {
  if (!path.startsWith(SOURCES)) return null;
  return Deno.readTextFileSync(path).replace(isModule ? /^function /gm : /^(export )?function /gm, "@inline $&");
}

/**
 * V8 builds a constant vector anew each time that a loop uses it, in three to five instructions. So each function loads
 * its constants once, from globals that V8 must take for variables. Zero stays, as it costs nothing.
 */
function withVectorsHoisted(text: string): string {
  const VECTOR = /v128\.const i32x4(?!(?: 0x0+\b){4})(?: 0x[\da-f]+){4}/g;
  const vectors = [...new Set(text.match(VECTOR))], nameOf = (vector: string) => `$vector${vectors.indexOf(vector)}`;
  const hoisted = text.replace(/^( \(func .*\n(?: {2}\(local .*\n)*)((?: {2}.*\n)*)/gm, (_, head, body: string) => {
    const names = [...new Set(body.match(VECTOR))].map(nameOf);
    const locals = names.map((name) => `(local ${name} v128)\n`);
    const loads = names.map((name) => `(local.set ${name} (global.get ${name}))\n`);
    return [head, ...locals, ...loads, body.replace(VECTOR, (vector) => `local.get ${nameOf(vector)}`)].join("");
  });
  const globals = vectors.map((vector) => `(global ${nameOf(vector)} (mut v128) (${vector}))\n`);
  return hoisted.replace(/\)\s*$/, () => `${globals.join("")})`);
}

/** The exported functions of a source as members of a TypeScript interface, with their comments. */
function membersOf(source: string): string[] {
  const exported = source.matchAll(/^(\/\*\*(?:(?!\*\/)[^])*\*\/\n)?export function (\w+)\(([^)]*)\): (\w+)/gm);
  const typeOf = (type: string) => type === "void" ? type : /^[iu]64$/.test(type) ? "bigint" : "number";
  return Array.from(exported, ([, comment = "", name, parameters, result]) => {
    const typed = Array.from(
      parameters.matchAll(/(\w+): (\w+)/g),
      ([, name, type]) => `${name}: ${type === "bool" ? "boolean" : typeOf(type)}`,
    );
    return `${comment}${name}(${typed.join(", ")}): ${typeOf(result)};`.replace(/^/gm, "  ");
  });
}

async function build(file: string): Promise<string> {
  return `// deno-fmt-ignore-file
// \`deno task kernels\` builds this from ../assembly/${file}. Do not edit it.
import { load } from "../load.ts";

interface Kernels {
${membersOf(Deno.readTextFileSync(`${SOURCES}/${file}`)).join("\n")}
}

export const kernels: Kernels = load("${(await compile(file)).toBase64()}");
`;
}

function filesIn(folder: string): string[] {
  return [...Deno.readDirSync(folder)].filter(({ isFile }) => isFile).map(({ name }) => name).sort();
}

function fail(message: string): never {
  console.error(message);
  Deno.exit(1);
}

const sources = filesIn(SOURCES), built = filesIn(BUILT);
const orphans = built.filter((file) => !sources.includes(file));
if (Deno.args.includes("--check")) {
  const stale = [...orphans];
  for (const file of sources) {
    if (!built.includes(file) || Deno.readTextFileSync(`${BUILT}/${file}`) !== await build(file)) stale.push(file);
  }
  if (stale.length > 0) fail(`${BUILT} is out of date in ${stale.join(", ")}. Run \`deno task kernels\``);
} else {
  for (const file of orphans) Deno.removeSync(`${BUILT}/${file}`);
  for (const file of Deno.args.length > 0 ? Deno.args.map((name) => `${name}.ts`) : sources) {
    Deno.writeTextFileSync(`${BUILT}/${file}`, await build(file));
  }
}
