// Deno caches only the code that is compiled when a module loads, and with `--no-lazy` that is all of it. The larger
// first heap spares a small run its garbage collections.
const V8_FLAGS = [
  "--no-lazy",
  "--min-semi-space-size=4",
  // Left to itself the young heap grows for as long as a run lasts, and makes it no faster.
  "--max-semi-space-size=4",
  // What runs only a few times for each batch would not repay the optimising compilers.
  "--invocation-count-for-maglev=8000",
  // Otherwise a pattern such as `(a+)+$` can take years over a short text.
  "--enable-experimental-regexp-engine-on-excessive-backtracks",
].join();

/** What the bundle runs with, however it is installed. */
export const BUNDLE_FLAGS = [
  "-A",
  "--no-config",
  "--unstable-kv",
  "--unstable-no-legacy-abort",
  `--v8-flags=${V8_FLAGS}`,
];

/** Runs the Deno that runs this script, and gives its output. Its failure ends the script. */
export async function deno(...args: string[]): Promise<string> {
  const { code, stdout } = await new Deno.Command(Deno.execPath(), { args, stderr: "inherit" }).output();
  if (code !== 0) Deno.exit(code);
  return new TextDecoder().decode(stdout);
}

/** The bundler labels a package's modules with their paths in the cache of the machine that built them. */
export const WITHOUT_CACHE_PATHS: [RegExp, string] = [
  /^(\s*(?:\/\/ |"))[^"\n]*?\/npm\/[^/\n]+\/(?=(?:@[\w.-]+\/)?[\w.-]+\/\d+\.\d+\.\d+)/gm,
  "$1npm:",
];
