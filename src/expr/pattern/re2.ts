// The bundle replaces this module with one that reads a file beside it.
import type * as Re2 from "re2js";

/** It is needed in the middle of a batch, where nothing can wait for an `import()`. */
export default function load(): typeof Re2 {
  const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);
  return require(process.getBuiltinModule("node:url").fileURLToPath(import.meta.resolve("re2js")));
}
