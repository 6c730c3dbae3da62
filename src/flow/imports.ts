import { dirname } from "pathe";
import { expandGlob } from "../util/glob.ts";
import { opt } from "../contracts/options.ts";
import { displayPath } from "../util/paths.ts";
import { FLOW_KEYS } from "./keys.ts";
import type { FileScope, Loader } from "./loader.ts";
import { child, itemsOf, type Mapping } from "./node.ts";
import type { SourceLocation } from "./problems.ts";

type Templates = Map<string, Mapping>;

/** A file's own templates win over those that it imports, and a later import over an earlier one. */
export function readTemplates(root: Mapping, { folder, vars }: FileScope, loader: Loader): Promise<Templates> {
  const { diagnostics } = loader;
  const byPath = new Map<string, Templates>();

  async function templatesOf(file: Mapping, folder: string, trail: string[]): Promise<Templates> {
    const imported: Templates[] = [];
    for (const node of itemsOf(child(file, "imports"))) {
      const pattern = loader.check(opt.path(), node, "imports", { folder, vars });
      if (pattern === undefined) continue;
      const paths = await expandGlob(pattern);
      if (paths.length === 0) diagnostics.error(node.at, `no file matches ${displayPath(pattern)}`);
      // A glob such as `*.yaml` may match the importing file itself.
      for (const path of paths.filter((path) => path === pattern || displayPath(path) !== trail.at(-1))) {
        if (!byPath.has(path)) byPath.set(path, await importFile(path, node.at, trail));
        imported.push(byPath.get(path)!);
      }
    }
    return new Map([...imported, loader.mappingsAt(file, "templates")].flatMap((templates) => [...templates]));
  }

  async function importFile(path: string, at: SourceLocation, trail: string[]): Promise<Templates> {
    const name = displayPath(path);
    if (trail.includes(name)) {
      const cycle = [...trail.slice(trail.indexOf(name)), name].join(" → ");
      diagnostics.error(at, `the imports form a cycle: ${cycle}. Move what they share to a file of its own`);
      return new Map();
    }
    const file = loader.read(path, at);
    // Another flow may be imported too, for its templates.
    if (file?.is === "mapping" && file.entries.keys().every((key) => Object.hasOwn(FLOW_KEYS, key))) {
      return await templatesOf(file, dirname(path), [...trail, name]);
    }
    if (file) diagnostics.error(file.at, 'an imported file holds its templates under the key "templates"');
    return new Map();
  }

  return templatesOf(root, folder, [root.at?.source.file ?? ""]);
}
