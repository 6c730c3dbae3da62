import { messageOf, SoharaError } from "../../core/errors.ts";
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

  append(bytes: Uint8Array): void {
    explained(this.advice, () => {
      this.file.seekSync(this.length, Deno.SeekMode.Start);
      for (let at = 0; at < bytes.length;) at += this.file.writeSync(bytes.subarray(at));
    });
    this.length += bytes.length;
  }

  /** The runs that follow one another from the start of the file. */
  runs(ends: readonly number[]): Run[] {
    return ends.map((end, index) => {
      const start = ends[index - 1] ?? 0;
      return { length: end - start, read: (offset, target) => this.#read(start + offset, target) };
    });
  }

  close(): void {
    this.file.close();
  }

  #read(position: number, target: Uint8Array): void {
    this.file.seekSync(position, Deno.SeekMode.Start);
    for (let at = 0; at < target.length;) {
      const count = this.file.readSync(target.subarray(at));
      if (count === null) throw new SoharaError("the file that held records were kept in has been cut short");
      at += count;
    }
  }
}

function explained<T>(advice: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    throw new SoharaError(`cannot keep the held records on disk: ${messageOf(cause)}. ${advice}`, { cause });
  }
}
