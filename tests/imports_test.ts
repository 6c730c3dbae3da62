import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { ROOT } from "./support/cli.ts";

const BASE = ["protocol", "util", "bytes", "kernels", "data", "contracts", "messaging"];
const BELOW_RUNTIME = [
  ...BASE,
  ...[
    "expr",
    "storage",
    "formats",
    "sql",
    "brokers",
    "http",
    "store",
    "flow",
    "components",
    "engine",
    "stored",
    "checkpoint",
  ],
];

/** What each entry of src/ may import besides itself. */
const LAYERS = {
  ...Object.fromEntries(BASE.map((layer, index) => [layer, BASE.slice(0, index)])),
  expr: BASE,
  storage: [...BASE, "http"],
  formats: [...BASE, "expr", "storage"],
  sql: BASE,
  nats: BASE,
  brokers: [...BASE, "nats"],
  http: BASE,
  store: [...BASE, "nats"],
  flow: [...BASE, "expr", "storage"],
  components: [...BASE, "expr", "storage", "formats", "sql", "nats", "brokers", "http"],
  engine: [...BASE, "expr"],
  stored: [...BASE, "store", "engine"],
  checkpoint: [...BASE, "expr", "store", "engine", "stored"],
  runtime: BELOW_RUNTIME,
  api: ["util", "contracts"],
  service: [...BELOW_RUNTIME, "runtime", "api"],
  worker: ["protocol"],
  dashboard: ["util", "data", "api"],
  server: [...BELOW_RUNTIME, "runtime", "api", "service", "dashboard"],
  library: [...BELOW_RUNTIME, "runtime", "server"],
  cli: [...BELOW_RUNTIME, "runtime", "api", "service", "server", "library"],
  "mod.ts": [...BELOW_RUNTIME, "runtime", "server", "library"],
};

/** A family whose steps are compositions of others imports those. No family imports it in turn. */
const BUILDS_ON = {
  databases: ["incremental"],
  web: ["incremental"],
  functions: ["scripts", "web"],
  describe: ["grouping"],
  grouping: ["tables"],
  sequences: ["grouping", "records", "tables"],
};

const SRC = join(ROOT, "src");
const files = readdirSync(SRC, { recursive: true }).filter((file) => /\.tsx?$/.test(file));

const sourceOf = (file) => Deno.readTextFileSync(join(SRC, file));

/** Static and dynamic imports of the project's own files, as paths from src/. */
function importsIn(file, text) {
  const found = text.matchAll(/\b(?:from|import)\s*\(?\s*"(\.\.?\/[^"]+)"/g);
  return Array.from(found, ([, specifier]) => relative(SRC, join(SRC, dirname(file), specifier)));
}

const imports = files.flatMap((file) => importsIn(file, sourceOf(file)).map((to) => [file, to]));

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

Deno.test("a family of components imports only those that it builds on", () => {
  const crossing = imports.filter(([from, to]) =>
    familyOf(from) && layerOf(to) === "components" && familyOf(from) !== familyOf(to) &&
    !BUILDS_ON[familyOf(from)]?.includes(familyOf(to))
  );
  assert.deepEqual(crossing, []);
});

// A registry loads its entries on demand, and those may use it, so only static imports count.
Deno.test("imports of values form no circle", () => {
  const loadedFirst = (file) => sourceOf(file).replace(/^(?:import|export) type [^;=]*;|\bimport\(/gm, "");
  const graph = new Map(files.map((file) => [file, importsIn(file, loadedFirst(file))]));
  const done = new Set(), circles = [];
  const walk = (path) => {
    const file = path.at(-1), first = path.indexOf(file);
    if (first < path.length - 1) return circles.push(path.slice(first).join(" → "));
    if (done.has(file)) return;
    for (const to of graph.get(file) ?? []) walk([...path, to]);
    done.add(file);
  };
  for (const file of files) walk([file]);
  assert.deepEqual(circles, []);
});

Deno.test("no two classes have one name", () => {
  const classes = files.flatMap((file) =>
    Array.from(
      sourceOf(file).matchAll(/^(?:export )?(?:default )?(?:abstract )?class (\w+)/gm),
      ([, name]) => [name, file],
    )
  );
  assert.deepEqual([...Map.groupBy(classes, ([name]) => name).values()].filter(({ length }) => length > 1), []);
});
