import { sleep, systemClock } from "../../util/clock.ts";
import { openLibc } from "../../util/libc.ts";
import { unlessMissing } from "../../util/paths.ts";

const F_SETPIPE_SZ = 1031, FIONREAD = 0x541bn, POLLIN = 1, POLLERR = 8, O_NONBLOCK = 0o4000;

/** The most that Linux grants any user by default. */
const PIPE_BYTES = 2 ** 20;

/** In milliseconds: how long a reader gets to empty the pipe, and then to leave. */
const TO_READ = 2000, TO_LEAVE = 100, LOOK_EVERY = 10;

const FUNCTIONS = {
  fcntl: { parameters: ["i32", "i32", "i32"], result: "i32" },
  poll: { parameters: ["buffer", "u64", "i32"], result: "i32" },
  ioctl: { parameters: ["i32", "u64", "buffer"], result: "i32" },
  open: { parameters: ["buffer", "i32"], result: "i32" },
  close: { parameters: ["i32"], result: "i32" },
} as const;
let libc: ReturnType<typeof openLibc<typeof FUNCTIONS>>;

/**
 * An asynchronous read of a pipe takes 64 KiB at most and crosses two threads, which costs more than all the rest of
 * a simple flow. A blocking read is cheap, but safe only when input is waiting, and Deno has no way to ask.
 *
 * This widens the pipe on stdin and gives a function that tells whether a read would return at once, where the
 * system and the process's permissions allow.
 */
export function watchStdin(): (() => boolean) | undefined {
  libc ??= openLibc(FUNCTIONS);
  if (!libc) return undefined;
  libc.fcntl(0, F_SETPIPE_SZ, PIPE_BYTES);
  const request = Int32Array.of(0, POLLIN);
  return () => libc!.poll(request, 1n, 1) > 0;
}

/** Widens the pipes on the stdin and stdout of a child, where the system allows, so that neither side waits for each page. */
export function widenPipesOf(pid: number): void {
  libc ??= openLibc(FUNCTIONS);
  for (const stream of [0, 1]) {
    const pipe = libc?.open(new TextEncoder().encode(`/proc/${pid}/fd/${stream}\0`), O_NONBLOCK) ?? -1;
    if (pipe < 0) continue;
    libc!.fcntl(pipe, F_SETPIPE_SZ, PIPE_BYTES);
    libc!.close(pipe);
  }
}

/**
 * Whether stdout is a pipe whose reader leaves without waiting for its end, as `head` does. A write does not tell if it
 * fits the pipe's buffer. Where the system or the permissions don't allow asking, the answer is no.
 */
export async function isStdoutAbandoned(): Promise<boolean> {
  libc ??= openLibc(FUNCTIONS);
  if (!libc || !unlessMissing(() => Deno.readLinkSync("/proc/self/fd/1"))?.startsWith("pipe:")) return false;
  const request = Int32Array.of(1, 0), unread = Int32Array.of(0);
  for (let waited = 0, emptyFor = 0; waited < TO_READ + TO_LEAVE && emptyFor <= TO_LEAVE; waited += LOOK_EVERY) {
    if (libc.poll(request, 1n, 0) > 0 && (request[1] >>> 16) & POLLERR) return true;
    libc.ioctl(1, FIONREAD, unread);
    if (unread[0] === 0) emptyFor += LOOK_EVERY;
    await sleep(systemClock, LOOK_EVERY);
  }
  return false;
}
