import type { Compression } from "../../formats/options.ts";
import { statIfExists } from "./disk.ts";

/** Stdout, a pipe or a device, which gets bytes as they come. */
export class Direct {
  private constructor(readonly file: Deno.FsFile | typeof Deno.stdout, readonly compression: Compression) {}

  /** `undefined` for a regular file, or one that does not exist yet. */
  static open(path: string, compression: Compression): Direct | undefined {
    if (!Direct.isFor(path)) return undefined;
    return new Direct(path === "-" ? Deno.stdout : Deno.openSync(path, { write: true }), compression);
  }

  static isFor(path: string): boolean {
    return path === "-" || statIfExists(path)?.isFile === false;
  }

  async write(plain: Uint8Array): Promise<void> {
    const bytes = await compressed(plain, this.compression);
    // A blocking write to a reader that has paused would keep signals from being handled.
    for (let at = 0; at < bytes.length;) at += await this.file.write(bytes.subarray(at));
  }

  close(): void {
    if (this.file !== Deno.stdout) this.file.close();
  }
}

/** A whole gzip member or zstd frame, so that a file is readable after every write. */
export async function compressed(plain: Uint8Array, compression: Compression): Promise<Uint8Array> {
  if (compression === "none" || plain.length === 0) return plain;
  return (await import("../../formats/compression/mod.ts")).compress(compression, plain);
}
