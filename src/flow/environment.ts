import { masker } from "../data/secrets.ts";

export type EnvSource = Record<string, string | undefined> | ReadonlyMap<string, string>;

/** The environment of one flow. It records the values that are read, so that they can be masked as secrets. */
export class Environment {
  readonly secrets: Map<string, string> = new Map();
  readonly #get: (name: string) => string | undefined;

  constructor(source?: EnvSource) {
    const given = source && new Map(source instanceof Map ? source : Object.entries(source));
    this.#get = (name) => given ? given.get(name) : /^[^=\0]+$/.test(name) ? Deno.env.get(name) : undefined;
  }

  read(name: string): string | undefined {
    const value = this.#get(name);
    if (value !== undefined) this.secrets.set(name, value);
    return value;
  }

  masker(): (text: string) => string {
    return masker(this.secrets.values());
  }
}
