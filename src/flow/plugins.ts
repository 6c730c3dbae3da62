import { SoharaError } from "../util/errors.ts";
import { displayPath } from "../util/paths.ts";
import { Registry, type RegistryEntry } from "../contracts/registry.ts";

/**
 * The step types that the plugins of one flow and its subflows add. They stay out of the registry, which flows share.
 */
export class Plugins {
  readonly #added = new Registry();
  readonly #files = new Set<string>();

  constructor(readonly registry: Registry) {}

  /** A plugin's type hides the registry's, so that a new one in Sohara breaks no flow that has its own. */
  allEntries(): RegistryEntry[] {
    const shown = this.registry.entries().filter(({ kind, type }) => !this.#added.get(kind, type));
    return [...shown, ...this.#added.entries()];
  }

  async add(file: string, folder: string): Promise<void> {
    if (this.#files.has(file)) return;
    this.#files.add(file);
    const stepTypes = await this.registry.loadPlugin?.(file, folder) ?? [];
    const name = displayPath(file);
    if (stepTypes.length === 0) throw new SoharaError(`${name} adds no step type; call sohara.registerStep in it`);
    for (const stepType of stepTypes) {
      const { kind, type } = stepType;
      if (this.#added.get(kind, type)) {
        throw new SoharaError(
          `${name} adds a ${kind} of type "${type}", and there is one already; give it another name`,
        );
      }
      this.#added.register(stepType);
    }
  }
}
