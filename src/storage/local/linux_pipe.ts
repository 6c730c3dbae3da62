import { openLibc } from "../../util/libc.ts";

const F_SETPIPE_SZ = 1031, POLLIN = 1;

/** The most that Linux grants any user by default. */
const PIPE_BYTES = 2 ** 20;

/**
 * An asynchronous read of a pipe takes 64 KiB at most and crosses two threads, which costs more than all the rest of
 * a simple flow. A blocking read is cheap, but safe only when input is waiting, and Deno has no way to ask.
 *
 * This widens the pipe on stdin and gives a function that tells whether a read would return at once, where the
 * system and the process's permissions allow.
 */
export function watchStdin(): (() => boolean) | undefined {
  const libc = openLibc({
    fcntl: { parameters: ["i32", "i32", "i32"], result: "i32" },
    poll: { parameters: ["buffer", "u64", "i32"], result: "i32" },
  });
  if (!libc) return undefined;
  libc.fcntl(0, F_SETPIPE_SZ, PIPE_BYTES);
  const request = Int32Array.of(0, POLLIN);
  return () => libc.poll(request, 1n, 1) > 0;
}
