/**
 * Closes a file that may be locked. Closing alone would leave the lock with any child that the program is just starting,
 * which has all of its files until it runs its own program.
 */
export function unlockAndClose(file: Deno.FsFile): void {
  using closing = file;
  // Windows has no such children, and refuses to unlock what is not locked.
  if (Deno.build.os !== "windows") closing.unlockSync();
}
