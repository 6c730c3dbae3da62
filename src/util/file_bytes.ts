/** Fills `bytes` from this offset of the file on, and gives them. */
export function readAt(file: Deno.FsFile, offset: number, bytes: Uint8Array): Uint8Array {
  file.seekSync(offset, Deno.SeekMode.Start);
  for (let at = 0; at < bytes.length;) {
    const count = file.readSync(bytes.subarray(at));
    if (count === null) throw new Error("the file ends too soon");
    at += count;
  }
  return bytes;
}

export function writeAll(file: Deno.FsFile, bytes: Uint8Array): void {
  for (let at = 0; at < bytes.length;) at += file.writeSync(bytes.subarray(at));
}

/** A file's bytes in large parts. Those of `file.readable` are so small that passing them on is a cost of its own. */
export function* partsOf(path: string): Generator<Uint8Array> {
  using file = Deno.openSync(path);
  for (let bytes, count; (count = file.readSync(bytes = new Uint8Array(2 ** 20)));) yield bytes.subarray(0, count);
}

/** A file for reading and writing. It has no name, so it is gone however the process ends. */
export function openTemporaryFile(): Deno.FsFile {
  const path = Deno.makeTempFileSync({ prefix: "sohara-" }), file = Deno.openSync(path, { read: true, write: true });
  Deno.removeSync(path);
  return file;
}
