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

/** The hash by which Java's producer for Kafka places keys. The view must have padding behind the `length` bytes. */
export function murmur2(bytes: DataView, length: number): number {
  const m = 0x5bd1e995;
  let hash = 0x9747b28c ^ length, at = 0;
  for (; at + 4 <= length; at += 4) {
    const word = Math.imul(bytes.getInt32(at, true), m);
    hash = Math.imul(hash, m) ^ Math.imul(word ^ word >>> 24, m);
  }
  if (at < length) hash = Math.imul(hash ^ bytes.getInt32(at, true) & (1 << 8 * (length - at)) - 1, m);
  hash = Math.imul(hash ^ hash >>> 13, m);
  return hash ^ hash >>> 15;
}
