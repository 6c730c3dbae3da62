// Builds each file of src/kernels/assembly into src/kernels/built. Arguments name the files to build, without `.ts`.
// With `--check` it writes nothing, and fails if a built file is not what its source gives.
import asc from "assemblyscript/asc";
import { INITIAL_PAGES, MAX_PAGES } from "../src/kernels/load.ts";

const SOURCES = "src/kernels/assembly", BUILT = "src/kernels/built";

const OPTIONS = [
  ...["-O3", "--noAssert", "--runtime", "stub", "--use", "abort=", "--enable", "simd,threads", "--noExportMemory"],
  ...["--importMemory", "--sharedMemory", "--initialMemory", `${INITIAL_PAGES}`, "--maximumMemory", `${MAX_PAGES}`],
];

async function compile(file: string): Promise<Uint8Array> {
  const outputs = new Map<string, string | Uint8Array>();
  const { error, stderr } = await asc.main([`${SOURCES}/${file}`, ...OPTIONS, "-o", "binary", "-t", "text"], {
    writeFile: (name, contents) => void outputs.set(name, contents),
  });
  if (error) fail(`${stderr.toString()}${file}: ${error.message}`);
  // All modules have one memory, so the static data of one would overwrite that of another.
  if (/^ \(data /m.test(outputs.get("text") as string)) fail(`${file} has static data. Pass tables in as arguments`);
  return outputs.get("binary") as Uint8Array;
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
