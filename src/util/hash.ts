interface Hasher {
  hash(algorithm: string, text: string): string;
}
let hasher: Hasher | undefined;

/** Web Crypto only hashes asynchronously, and importing `node:crypto` would slow the start of every run. */
export function sha256(text: string): string {
  const { process } = globalThis as unknown as { process: { getBuiltinModule(name: string): Hasher } };
  return (hasher ??= process.getBuiltinModule("node:crypto")).hash("sha256", text);
}
