/** The module through which a group's members are found. They can't be imported statically, as that would make cycles. */
const TABLE = "preloaded.js";

/**
 * The bundler makes a chunk for each `import()` and for each set of those that share some modules, which leaves a plain
 * run with a hundred files to load. This rewrites its output so that, bundled again, each group is one chunk, which the
 * main entry imports statically. An executable caches the code of only such imports.
 *
 * A group is its source modules and what they import, less the groups before it.
 */
export function tieChunks(folder: string, groups: string[][]): void {
  const files = new Map(
    Array.from(Deno.readDirSync(folder), ({ name }) => [name, Deno.readTextFileSync(`${folder}/${name}`)]),
  );
  const write = (name: string, lines: string[]) => Deno.writeTextFileSync(`${folder}/${name}`, lines.join("\n"));
  const isLazy = (name: string) => !name.startsWith("chunk-") && name !== "main.js";

  /** The bundler heads each module with a comment that has its path. */
  function fileOf(path: string): string {
    const [name] = files.entries().find(([, text]) => text.includes(`// ${path}\n`)) ?? [];
    if (!name) throw new Error(`no chunk holds ${path}`);
    return name;
  }

  function neededBy(names: string[]): Set<string> {
    const needed = new Set(names);
    for (const name of needed) {
      for (const [, other] of files.get(name)!.matchAll(/^(?:import|\} from) "\.\/(.+)";$/gm)) needed.add(other);
    }
    return needed;
  }

  const grouped = new Set<string>();
  const members = groups.map((paths, index) => {
    const needed = neededBy([...grouped, ...paths.map(fileOf)]);
    // An `import()` of a shared module has a file that only exports it again.
    const isReexport = (name: string) =>
      !/^\/\/ /m.test(files.get(name)!) && neededBy([name]).difference(needed).size === 1;
    const own = [...needed, ...files.keys().filter(isReexport)].filter((name) =>
      name !== "main.js" && !grouped.has(name)
    );
    for (const name of own) grouped.add(name);
    write(`group${index}.js`, [
      `import { preloaded } from "./${TABLE}";`,
      ...own.map((name, at) =>
        isLazy(name) ? `import * as m${at} from "./${name}"; preloaded["${name}"] = m${at};` : `import "./${name}";`
      ),
    ]);
    return new Set(own);
  });

  write(TABLE, ["export const preloaded = {};"]);
  for (const [name, text] of files) {
    const used = neededBy([name]), isEntry = !name.startsWith("chunk-") && !grouped.has(name);
    const count = isEntry ? members.findLastIndex((group) => !group.isDisjointFrom(used)) + 1 : 0;
    const tied = text.replace(
      /\bimport\("\.\/([^"]+)"\)/g,
      (call, target) => grouped.has(target) ? `Promise.resolve(preloaded["${target}"])` : call,
    );
    write(name, [
      ...members.slice(0, count).map((_, index) => `import "./group${index}.js";`),
      ...tied === text ? [] : [`import { preloaded } from "./${TABLE}";`],
      grouped.has(name) ? inAscii(tied) : tied,
    ]);
  }
}

/**
 * One other character makes V8 hold a whole file in UTF-16, which takes twice as long to load. The bundler has escaped
 * those in strings. The rest are in comments and in regular expressions, some written with `String.raw`.
 */
function inAscii(source: string): string {
  return source.replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
