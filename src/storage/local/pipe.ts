import type { Pipe } from "../../contracts/storage.ts";
import { partsOf, writeAll } from "../../util/file_bytes.ts";
import { statIfExists } from "./disk.ts";

export function openPipe(path: string, isBuffered: boolean): Pipe | undefined {
  if (path !== "-" && statIfExists(path)?.isFile !== false) return undefined;
  const file = path === "-" ? Deno.stdout : Deno.openSync(path, { write: true });
  const pipe: Pipe = {
    isContinuation: false,
    isLive: true,
    isTerminal: file.isTerminal(),
    async write(bytes) {
      // A blocking write to a reader that has paused would keep signals from being handled.
      for (let at = 0; at < bytes.length;) at += await file.write(bytes.subarray(at));
    },
    seal() {},
    isAbandoned: async () => path === "-" && await (await import("./linux_pipe.ts")).isStdoutAbandoned(),
    close: () => void (path === "-" || file.close()),
  };
  return isBuffered ? buffered(pipe) : pipe;
}

function buffered(pipe: Pipe): Pipe {
  const spool = Deno.makeTempFileSync({ prefix: "sohara-" }), file = Deno.openSync(spool, { write: true });
  return {
    ...pipe,
    isLive: false,
    write: (bytes) => writeAll(file, bytes),
    async seal(convert = partsOf) {
      for await (const bytes of convert(spool)) await pipe.write(bytes);
    },
    close() {
      pipe.close();
      file.close();
      Deno.removeSync(spool);
    },
  };
}
