import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import type { Value } from "../../data/value.ts";
import { kernels } from "../../kernels/built/digests.ts";
import { addressOf, permanentBytes } from "../../kernels/memory.ts";
import { needText } from "../convert.ts";
import { drop, settle, stack } from "../text/stack.ts";
import type { Declaration } from "./built_in.ts";

interface Hash {
  blockBytes: number;
  /** Replaces the last text of the stack with the bytes of its digest. */
  digest(start: number): void;
}

/** What a kernel may write behind a message. */
const PADDING_BYTES = 80;

/** A call into `node:crypto` costs several times as much as hashing a cell, so the common hashes are kernels. */
function byKernel(kernel: typeof kernels.md5, digestBytes: number, constants: () => number[]): Hash {
  let table = 0;
  return {
    blockBytes: 64,
    digest(start) {
      stack.reserve(PADDING_BYTES);
      kernel(stack.bytes.byteOffset + start, stack.at - start, table ||= tableOf(constants()));
      stack.at = start + digestBytes;
    },
  };
}

/** The address of the first 32 bits of each number's fraction. */
function tableOf(numbers: number[]): number {
  const bytes = permanentBytes(4 * numbers.length);
  new Uint32Array(bytes.buffer, bytes.byteOffset, numbers.length).set(numbers.map((x) => x % 1 * 2 ** 32));
  return addressOf(bytes);
}

function firstPrimes(count: number): number[] {
  const primes: number[] = [];
  for (let n = 2; primes.length < count; n++) if (primes.every((prime) => n % prime !== 0)) primes.push(n);
  return primes;
}

function byLibrary(algorithm: string, blockBytes: number): Hash {
  return {
    blockBytes,
    digest(start) {
      const digest = process.getBuiltinModule("node:crypto").hash(
        algorithm,
        stack.bytes.slice(start, stack.at),
        "buffer",
      );
      drop(start);
      stack.append(digest);
    },
  };
}

const MD5 = byKernel(kernels.md5, 16, () => Array.from({ length: 64 }, (_, i) => Math.abs(Math.sin(i + 1))));
const SHA256 = byKernel(
  kernels.sha256,
  32,
  () => [...firstPrimes(64).map(Math.cbrt), ...firstPrimes(8).map(Math.sqrt)],
);
const HASHES = new Map([["sha256", SHA256], ["sha512", byLibrary("sha512", 128)], ["sha1", byLibrary("sha1", 64)], [
  "md5",
  MD5,
]]);

function hashNamed(name: string): Hash {
  const hash = HASHES.get(name) ?? HASHES.get(name.toLowerCase().replace("-", ""));
  if (hash) return hash;
  throw new RecordError(`${show(name)} is not one of the algorithms ${[...HASHES.keys()].join(", ")}`);
}

function hexDigest(hash: Hash, start: number): number {
  hash.digest(start);
  const length = stack.at - start;
  stack.reserve(length);
  kernels.toHex(stack.bytes.byteOffset + start, length);
  stack.at += length;
  return start;
}

/** Pushes the key, filled up to a block with zeros, with `mask` flipped in each byte. */
function pushMasked(key: number, keyEnd: number, mask: number, blockBytes: number): number {
  stack.reserve(blockBytes);
  const { view, bytes, at: start } = stack;
  for (let at = 0; at < blockBytes; at += 4) view.setInt32(start + at, mask * 0x01010101);
  for (let at = key; at < keyEnd; at++) bytes[start + at - key] ^= bytes[at];
  stack.at += blockBytes;
  return start;
}

/** As RFC 2104 has it. */
function hmac(text: number, key: number, hash: Hash): number {
  // An unset environment variable reads as empty text, and anyone could sign with that.
  if (stack.at === key) throw new RecordError("the key is empty");
  if (stack.at - key > hash.blockBytes) hash.digest(key);
  const outer = pushMasked(key, stack.at, 0x5c, hash.blockBytes), inner = pushMasked(key, outer, 0x36, hash.blockBytes);
  stack.copyBytes(stack.view, text, key);
  hash.digest(inner);
  return settle(text, hexDigest(hash, outer), stack.at);
}

const OF_ANY_VALUE = { isMeantAsText: true, takesAny: true, stacked: [0], givesStacked: true };

export const hashes: Declaration[] = [
  {
    signature: "md5(x)",
    summary: "The MD5 hash of the value's text, in hexadecimal.",
    ...OF_ANY_VALUE,
    call: (text: number) => hexDigest(MD5, text),
  },
  {
    signature: "sha256(x)",
    summary: "The SHA-256 hash of the value's text, in hexadecimal.",
    ...OF_ANY_VALUE,
    call: (text: number) => hexDigest(SHA256, text),
  },
  {
    signature: "hmac(x, key, algorithm?)",
    summary: "The HMAC of the value's text, in hexadecimal, by `sha256` (the default), `sha512`, `sha1` or `md5`.",
    ...OF_ANY_VALUE,
    stacked: [0, 1],
    checks: { 2: hashNamed },
    call: (text: number, key: number, algorithm?: Value) =>
      hmac(text, key, algorithm === undefined ? SHA256 : hashNamed(needText(algorithm))),
  },
];
