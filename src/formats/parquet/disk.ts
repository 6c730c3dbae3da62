import { openInput } from "../blocks/byte_input.ts";
import { writeAll } from "../file_bytes.ts";
import type { Compression } from "../options.ts";

/** Opens a file, or standard input for `-`. Parquet is read from its end, so a pipe or a packed file is copied first. */
export async function openSeekable(path: string, name: string, compression: Compression): Promise<Deno.FsFile> {
  const input = await openInput(path, name, compression);
  try {
    if (path !== "-" && input.seek(0)) return Deno.openSync(path);
    const copyPath = Deno.makeTempFileSync({ prefix: "sohara-" });
    const copy = Deno.openSync(copyPath, { read: true, write: true }), buffer = new Uint8Array(2 ** 20);
    // Without a name, it is gone however the process ends.
    Deno.removeSync(copyPath);
    for (let end = ""; end !== "ended";) {
      const read = await input.fill(buffer, 0, 1000);
      writeAll(copy, buffer.subarray(0, read.count));
      end = read.end;
    }
    return copy;
  } finally {
    input.close();
  }
}
