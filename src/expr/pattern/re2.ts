// The bundle replaces this module with one that reads a file beside it.

/** It is never called. Deno installs, and resolves to a file, only the packages that some `import` names. */
const importRe2 = () => import("re2js");

/** RE2 is needed in the middle of a batch, where nothing can wait for an `import()`. */
export default function load(): Awaited<ReturnType<typeof importRe2>> {
  const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);
  return require(process.getBuiltinModule("node:url").fileURLToPath(import.meta.resolve("re2js")));
}
