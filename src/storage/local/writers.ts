import { openLibc } from "../../util/libc.ts";

const O_NONBLOCK = 0o4000, O_CLOEXEC = 0o2000000, F_SETSIG = 10, F_SETLEASE = 1024, F_RDLCK = 0;
const SIGURG = 23, EAGAIN = 11;
/** The kinds of file system, as `statfs` names them, that refuse a lease also for reasons of their own: NFS and SMB. */
const NETWORKED = [0x6969, 0x517b, 0xff534d42, 0xfe534d42], STATFS_BYTES = 256;

const libc = openLibc({
  open: { parameters: ["buffer", "i32"], result: "i32" },
  fstatfs: { parameters: ["i32", "buffer"], result: "i32" },
  fcntl: { parameters: ["i32", "i32", "i32"], result: "i32" },
  close: { parameters: ["i32"], result: "i32" },
  __errno_location: { parameters: [], result: "pointer" },
});

/**
 * Whether some process has the file open for writing, which is when Linux refuses a lease for reading. It gives false
 * where that can't be known: on other systems, on network shares, and for the files of other users.
 */
export function isOpenForWriting(path: string): boolean {
  const file = libc?.open(new TextEncoder().encode(`${path}\0`), O_NONBLOCK | O_CLOEXEC) ?? -1;
  if (!libc || file < 0) return false;
  try {
    const system = new Uint32Array(STATFS_BYTES / 4), errno = new Deno.UnsafePointerView(libc.__errno_location()!);
    if (libc.fstatfs(file, system) < 0 || NETWORKED.includes(system[0])) return false;
    // A writer that comes while the lease is held raises a signal, and the default one would end this process.
    if (libc.fcntl(file, F_SETSIG, SIGURG) < 0) return false;
    return libc.fcntl(file, F_SETLEASE, F_RDLCK) < 0 && errno.getInt32() === EAGAIN;
  } finally {
    libc.close(file);
  }
}
