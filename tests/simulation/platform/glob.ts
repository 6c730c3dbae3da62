// Takes the place of `tinyglobby`, which lists folders through `node:fs` on another thread.
import { type GlobOptions, globSync } from "tinyglobby";
import { current, forReal } from "./scheduler.ts";

export * from "tinyglobby";

export async function glob(pattern: string, options: GlobOptions): Promise<string[]> {
  const list = () => forReal(() => globSync(pattern, options));
  return await (current()?.later(list) ?? list());
}
