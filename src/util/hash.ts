interface Hasher {
  hash(algorithm: string, text: string): string;
}
let hasher: Hasher | undefined;

/** Web Crypto only hashes asynchronously, and importing `node:crypto` would slow the start of every run. */
export function sha256(text: string): string {
  const { process } = globalThis as unknown as { process: { getBuiltinModule(name: string): Hasher } };
  return (hasher ??= process.getBuiltinModule("node:crypto")).hash("sha256", text);
}

/**
 * The finaliser of MurmurHash3, in which each bit of the word changes about half of the result's.
 * Stored bookmarks and seeded samples depend on it.
 */
export function mix(word: number): number {
  word = Math.imul(word ^ word >>> 16, 0x85ebca6b);
  word = Math.imul(word ^ word >>> 13, 0xc2b2ae35);
  return word ^ word >>> 16;
}
