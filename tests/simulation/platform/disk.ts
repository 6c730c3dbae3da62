// Files are real, and so are their locks. What is simulated is when an operation completes, and that a process which
// has ended has no files open and changes none.
import { DatabaseSync } from "node:sqlite";
import { current, forReal, substitute } from "./scheduler.ts";

const CHANGES = ["writeTextFile", "writeFile", "remove", "rename", "truncate", "copyFile", "mkdir", "chmod"];
const READS = ["readFile", "readTextFile", "stat", "lstat", "realPath"];
const CHUNK = 64 * 1024;

export function substituteDisk(): void {
  const file = Deno.FsFile.prototype, close = file.close, closed = new WeakSet<Deno.FsFile>();
  for (const name of CHANGES) {
    substitute(Deno, `${name}Sync`, (process, real, ...args) => {
      process.beforeEffect();
      return forReal(() => real(...args));
    });
  }
  substitute(Deno, "openSync", (process, real, ...args) => {
    process.checkAlive();
    const opened = real(...args);
    process.onExit.add(() => closed.has(opened) || closeUnlessClosed(() => close.call(opened)));
    return opened;
  });
  for (const name of ["close", Symbol.dispose]) {
    substitute(file, name, function (process, real) {
      if (process.isAlive) real();
      closed.add(this);
    });
  }
  substitute(file, "unlockSync", (process, real) => process.isAlive && real());
  substitute(file, "writeSync", (process, real, bytes) => {
    process.beforeEffect(() => real(bytes.subarray(0, process.scheduler.random(bytes.length))));
    return real(bytes);
  });
  // No power is cut, so a sync only takes time.
  for (const name of ["syncSync", "syncDataSync"]) substitute(file, name, (process) => process.beforeEffect());

  for (const name of [...CHANGES, ...READS, "open"]) makeAsynchronous(Deno, name);
  for (const name of ["read", "write", "sync", "syncData", "stat", "seek", "truncate"]) makeAsynchronous(file, name);
  substitute(Deno, "writeFile", async (process, _, path, data, options) => {
    if (!(data instanceof ReadableStream)) return await process.later(() => Deno.writeFileSync(path, data, options));
    const target = Deno.openSync(path, { write: true, create: true, truncate: !options?.append, ...options });
    await data.pipeTo(target.writable);
  });
  substituteStreams();

  substitute(DatabaseSync.prototype, "prepare", useConnection);
  substitute(DatabaseSync.prototype, "exec", useConnection);
}

/** Closing the connection takes back its open transaction, and its statements then fail. */
function useConnection(this: DatabaseSync, _: unknown, real: (sql: string) => unknown, ...args: [string]): unknown {
  const process = current()!;
  process.onExit.add(() => closeUnlessClosed(() => this.close()));
  process.beforeEffect();
  return real(...args);
}

function closeUnlessClosed(close: () => void): void {
  try {
    close();
  } catch {
    // The process has closed it.
  }
}

function makeAsynchronous(owner: object, name: string): void {
  substitute(owner, name, function (process, _, ...args) {
    return process.later(() => (this ?? owner)[`${name}Sync`](...args));
  });
}

function substituteStreams(): void {
  const streams = {
    readable: (file: Deno.FsFile) =>
      new ReadableStream({
        async pull(controller) {
          const buffer = new Uint8Array(CHUNK), count = await file.read(buffer);
          if (count !== null) return controller.enqueue(buffer.subarray(0, count));
          file.close();
          controller.close();
        },
        cancel: () => file.close(),
      }, { highWaterMark: 0 }),
    writable: (file: Deno.FsFile) =>
      new WritableStream<Uint8Array>({
        write: async (bytes) => void await file.write(bytes),
        close: () => file.close(),
        abort: () => file.close(),
      }),
  };
  for (const [name, make] of Object.entries(streams)) {
    const real = Object.getOwnPropertyDescriptor(Deno.FsFile.prototype, name)!.get!;
    Object.defineProperty(Deno.FsFile.prototype, name, {
      get() {
        return current() ? make(this) : real.call(this);
      },
    });
  }
}
