import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { StoreDamagedError } from "../../contracts/store.ts";

/**
 * A file in the data folder which says that a store has been opened from there. An empty server looks the same whether it
 * is new or has lost everything, so only a node can tell the two apart.
 */
export class Marker {
  readonly #path: string;

  constructor(readonly folder: string, readonly label: string) {
    this.#path = `${folder}/redis-${createHash("sha256").update(label).digest("hex").slice(0, 16)}`;
  }

  get exists(): boolean {
    return existsSync(this.#path);
  }

  /** It makes no data folder, and a command that may not write there goes on without it. */
  write(): void {
    try {
      Deno.writeTextFileSync(this.#path, `${this.label}\n`, { createNew: true });
    } catch {
      // It is there already, or can't be.
    }
  }

  vanished(): Error {
    return new StoreDamagedError(
      `${this.label} is gone: the server was flushed, or came back without its data. Restore it, or delete ` +
        `${this.#path} to begin an empty store`,
    );
  }
}
