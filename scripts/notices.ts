import { existsSync } from "node:fs";
import { deno } from "./deno.ts";

/** What is read of `deno info --json`. */
interface Graph {
  modules: { npmPackage?: string }[];
  npmPackages: Record<string, { name: string; version: string; dependencies: string[]; localPath: string }>;
}

/** The licences of the npm packages that these modules draw on, which must go wherever their code goes. */
export async function notices(entries: string[]): Promise<string> {
  const texts = new Map<string, string>();
  for (const entry of entries) {
    const { modules, npmPackages }: Graph = JSON.parse(await deno("info", "--json", entry));
    const ids = new Set(modules.flatMap(({ npmPackage }) => npmPackage ?? []));
    for (const id of ids) {
      const { name, version, dependencies, localPath } = npmPackages[id];
      // An optional package for another platform is not installed.
      if (!existsSync(localPath)) continue;
      for (const dependency of dependencies) ids.add(dependency);
      texts.set(`${name} ${version}`, licenceIn(localPath));
    }
  }
  const sections = [...texts.keys()].sort().map((title) => `${"=".repeat(80)}\n${title}\n\n${texts.get(title)}\n`);
  return ["Sohara includes these packages, each under its own licence.\n", ...sections].join("\n");
}

function licenceIn(folder: string): string {
  const read = (name: string) => Deno.readTextFileSync(`${folder}/${name}`).trim();
  const names = Array.from(Deno.readDirSync(folder)).filter(({ isFile }) => isFile).map(({ name }) => name);
  const files = names.filter((name) => /^(licen[cs]e|notice|copying)/i.test(name)).sort();
  return files.map(read).join("\n\n") || `Licence: ${JSON.parse(read("package.json")).license}`;
}
