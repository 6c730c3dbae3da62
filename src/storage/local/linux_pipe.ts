import { openLibc } from "../../util/libc.ts";

const F_SETPIPE_SZ = 1031, POLLIN = 1, O_NONBLOCK = 0o4000;

/** The most that Linux grants any user by default. */
const PIPE_BYTES = 2 ** 20;

const FUNCTIONS = {
  fcntl: { parameters: ["i32", "i32", "i32"], result: "i32" },
  poll: { parameters: ["buffer", "u64", "i32"], result: "i32" },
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
