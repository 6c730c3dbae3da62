import type { ByteInput, FillEnd } from "../../contracts/storage.ts";
import { displayPath } from "../../util/paths.ts";
import { ChunkedInput } from "../chunked_input.ts";
import { watchStdin } from "./linux_pipe.ts";
import { LocalFile } from "./random_access.ts";

export function openLocalInput(path: string): ByteInput {
  if (path === "-") {
    const stat = statOfStdin();
    return stat?.isFile ? new FileInput(Deno.stdin, stat.size) : pipeInput(Deno.stdin);
  }
  const file = Deno.openSync(path), stat = file.statSync();
  if (!stat.isDirectory) {
    return stat.isFile ? new FileInput(file, stat.size, new LocalFile(file, stat.size)) : pipeInput(file);
  }
  file.close();
  throw new Error(`it is a folder; to read the files in it, write ${displayPath(path)}/*`);
}

function statOfStdin(): Deno.FileInfo | undefined {
  try {
    return Deno.statSync("/dev/stdin");
  } catch {
    // Windows has no such path, and reading stdin as a pipe is always right.
    return undefined;
  }
}

type Handle = Deno.FsFile | typeof Deno.stdin;

/** A regular file never makes its reader wait, and a blocking read spares a copy and a hop between threads. */
class FileInput implements ByteInput {
  consumed = 0;

  constructor(readonly file: Handle, readonly size: number, readonly randomAccess?: LocalFile) {}

  fill(buffer: Uint8Array, count: number): Promise<{ count: number; end: FillEnd }> {
    while (count < buffer.length) {
      const read = this.file.readSync(buffer.subarray(count));
      if (!read) break;
      count += read;
      this.consumed += read;
    }
    return Promise.resolve({ count, end: count < buffer.length ? "ended" : "full" });
  }

  seek(offset: number): boolean {
    if (!this.randomAccess) return false;
    this.consumed = this.randomAccess.file.seekSync(offset, Deno.SeekMode.Start);
    return true;
  }

  close(): void {
    if (this.file !== Deno.stdin) this.file.close();
  }
}

const PIPE_CAPACITY = 64 * 1024;
/** Input that ends within fewer reads than this is not worth loading the C library for. */
const READS_BEFORE_WATCHING = 4;

function pipeInput(file: Handle): ByteInput {
  const buffer = new Uint8Array(PIPE_CAPACITY);
  let reads = 0, isWaiting: (() => boolean) | undefined;
  const next = async () => {
    if (++reads === READS_BEFORE_WATCHING && file === Deno.stdin) isWaiting = watchStdin();
    const count = await file.read(buffer);
    return count === null ? undefined : buffer.subarray(0, count);
  };
  const readNow = (into: Uint8Array) => isWaiting?.() ? file.readSync(into) ?? 0 : 0;
  return new ChunkedInput(next, { consumed: 0, close: () => file === Deno.stdin || file.close() }, readNow);
}
