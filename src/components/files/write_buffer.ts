import { SoharaError } from "../../util/errors.ts";

/** Up to so many files are begun as soon as they have records. */
const FEW_FILES = 1000;
const MOST_BYTES = 64 * 2 ** 20, OVERHEAD_PER_PART = 256;

/**
 * Holds back the records for new files once a sink has many. A path that names too many files is then refused without
 * making them all first, which would take long.
 */
export class WriteBuffer {
  readonly #waiting = new Map<string, Uint8Array[]>();
  #bytes = 0;

  /** `send` gives false if nobody reads the output any more. */
  constructor(
    readonly begun: ReadonlyMap<string, unknown>,
    readonly maxFiles: number,
    readonly send: (path: string, bytes: Uint8Array) => Promise<boolean>,
  ) {}

  async write(path: string, bytes: Uint8Array): Promise<boolean> {
    const { begun, maxFiles } = this;
    if (!this.#waiting.has(path)) {
      if (begun.size < FEW_FILES || begun.has(path)) return await this.send(path, bytes);
      if (begun.size + this.#waiting.size >= maxFiles) {
        const limit = maxFiles.toLocaleString("en");
        throw new SoharaError(
          `\`path\` names more than the limit of ${limit} files; split by a field with fewer values`,
        );
      }
    }
    this.#waiting.getOrInsert(path, []).push(bytes.slice());
    this.#bytes += bytes.length + OVERHEAD_PER_PART;
    if (this.#bytes > MOST_BYTES) await this.flush();
    return true;
  }

  async flush(): Promise<void> {
    for (const [path, parts] of this.#waiting) {
      this.#waiting.delete(path);
      for (const bytes of parts) await this.send(path, bytes);
    }
    this.#bytes = 0;
  }
}
