import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { ROOT } from "./support/cli.ts";

const BASE = ["util", "bytes", "kernels", "data", "contracts", "messaging"];
const BELOW_RUNTIME = [
  ...BASE,
  ...["expr", "storage", "formats", "sql", "http", "store", "flow", "components", "engine", "stored", "checkpoint"],
];

/** What each entry of src/ may import besides itself. */
const LAYERS = {
  ...Object.fromEntries(BASE.map((layer, index) => [layer, BASE.slice(0, index)])),
  expr: BASE,
  storage: BASE,
  formats: [...BASE, "storage"],
  sql: BASE,
  http: BASE,
  store: BASE,
  flow: [...BASE, "expr"],
  components: [...BASE, "expr", "storage", "formats", "sql", "http"],
  engine: [...BASE, "expr"],
  stored: [...BASE, "store", "engine"],
  checkpoint: [...BASE, "store", "engine", "stored"],
  runtime: BELOW_RUNTIME,
  api: ["util", "contracts"],
  service: [...BELOW_RUNTIME, "runtime", "api"],
  dashboard: ["util", "data", "api"],
  server: [...BELOW_RUNTIME, "runtime", "api", "service", "dashboard"],
  library: [...BELOW_RUNTIME, "runtime", "server"],
  cli: [...BELOW_RUNTIME, "runtime", "api", "service", "server", "library"],
  "mod.ts": [...BELOW_RUNTIME, "runtime", "server", "library"],
};

const SRC = join(ROOT, "src");
const files = readdirSync(SRC, { recursive: true }).filter((file) => /\.tsx?$/.test(file));

/** Static and dynamic imports of the project's own files, as paths from src/. */
const imports = files.flatMap((file) => {
  const found = Deno.readTextFileSync(join(SRC, file)).matchAll(/\b(?:from|import)\s*\(?\s*"(\.\.?\/[^"]+)"/g);
  return Array.from(found, ([, specifier]) => [file, relative(SRC, join(SRC, dirname(file), specifier))]);
});

const layerOf = (file) => file.split("/")[0];
const familyOf = (file) => /^components\/([^/]+)\//.exec(file)?.[1];

Deno.test("every folder of src/ has a place among the layers", () => {
  assert.deepEqual(files.filter((file) => !(layerOf(file) in LAYERS)), []);
});

Deno.test("imports point only to lower layers", () => {
  assert.ok(imports.length > files.length / 2, "the imports were not found");
  const isAllowed = ([from, to]) =>
    !to.endsWith(".ts") || layerOf(from) === layerOf(to) || LAYERS[layerOf(from)]?.includes(layerOf(to));
  assert.deepEqual(imports.filter((each) => !isAllowed(each)), []);
});

Deno.test("a family of components imports no other family", () => {
  const crossing = imports.filter(([from, to]) =>
    familyOf(from) && layerOf(to) === "components" && familyOf(from) !== familyOf(to)
  );
  assert.deepEqual(crossing, []);
});
