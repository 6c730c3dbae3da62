import { messageOf, SoharaError } from "../../util/errors.ts";
import { readAt, writeAll } from "../../util/file_bytes.ts";
import type { Run } from "./run_merge.ts";

/** A file that runs of rows are appended to and read back from. */
export class SpillFile {
  private constructor(readonly file: Deno.FsFile, readonly advice: string, public length: number) {}

  /** The file loses its name at once, so it goes with the process however that ends. */
  static temporary(): SpillFile {
    const advice = "Make room in the temporary folder, or name another in TMPDIR";
    return explained(advice, () => {
      const path = Deno.makeTempFileSync({ prefix: "sohara-" });
      const file = Deno.openSync(path, { read: true, write: true });
      Deno.removeSync(path);
      return new SpillFile(file, advice, 0);
    });
  }

  /** A file that outlives the process. What lies beyond `length` was never committed. */
  static durable(folder: string, name: string, length: number): SpillFile {
    const advice = length > 0
      ? "Run again without --resume"
      : "Make room in the data folder, or name another with --data";
    return explained(advice, () => {
      Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
      const file = Deno.openSync(`${folder}/${name}`, { read: true, write: true, create: length === 0, mode: 0o600 });
      if (file.statSync().size >= length) return new SpillFile(file, "Make room in the data folder", length);
      file.close();
      throw new Error(`${folder}/${name} has been cut short`);
    });
  }

  append(bytes: Uint8Array): void {
    explained(this.advice, () => {
      this.file.seekSync(this.length, Deno.SeekMode.Start);
      writeAll(this.file, bytes);
    });
    this.length += bytes.length;
  }

  /** The runs that follow one another from the start of the file. */
  runs(ends: readonly number[]): Run[] {
    return ends.map((end, index) => {
      const start = ends[index - 1] ?? 0;
      const read: Run["read"] = (offset, target) =>
        explained(this.advice, () => readAt(this.file, start + offset, target));
      return { length: end - start, read };
    });
  }

  sync(): void {
    explained(this.advice, () => this.file.syncDataSync());
  }

  close(): void {
    this.file.close();
  }
}

function explained<T>(advice: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    throw new SoharaError(`cannot keep the held records on disk: ${messageOf(cause)}. ${advice}`, { cause });
  }
}
