/**
 * The bundler makes a chunk for each set of entry points that share some modules, which leaves a plain run with ninety
 * files to load. This has every entry point that needs part of a group import all of it. Bundled again, the group is
 * one chunk, which the main entry imports statically. An executable caches the code of only such imports.
 *
 * A group is what its source modules import, less the groups before it.
 */
export function tieChunks(folder: string, groups: string[][]): void {
  const files = new Map(
    Array.from(Deno.readDirSync(folder), ({ name }) => [name, Deno.readTextFileSync(`${folder}/${name}`)]),
  );
  const isShared = (name: string) => name.startsWith("chunk-");

  /** The bundler heads each module with a comment that has its path. */
  function fileOf(path: string): string {
    const [name] = files.entries().find(([, text]) => text.includes(`// ${path}\n`)) ?? [];
    if (!name) throw new Error(`no chunk holds ${path}`);
    return name;
  }

  function chunksNeededBy(names: string[]): Set<string> {
    const needed = new Set(names);
    for (const name of needed) {
      for (const [, other] of files.get(name)!.matchAll(/^(?:import|\} from) "\.\/(.+)";$/gm)) needed.add(other);
    }
    return new Set(needed.values().filter(isShared));
  }

  const needs = groups.map((paths) => chunksNeededBy(paths.map(fileOf)));
  const own = needs.map((chunks, index) =>
    needs.slice(0, index).reduce((rest, other) => rest.difference(other), chunks)
  );
  for (const [name, text] of files) {
    if (isShared(name)) continue;
    const used = chunksNeededBy([name]), last = own.findLastIndex((chunks) => !chunks.isDisjointFrom(used));
    const imports = own.slice(0, last + 1).flatMap((chunks) => Array.from(chunks, (chunk) => `import "./${chunk}";\n`));
    Deno.writeTextFileSync(`${folder}/${name}`, imports.join("") + text);
  }
}
