// Zip archives that are laid out byte by byte, so that a test does not depend on the library that reads them.
import { crc32, deflateRawSync } from "node:zlib";

function fields(...pairs) {
  return Buffer.concat(pairs.map(([width, value]) => {
    const bytes = Buffer.alloc(8);
    bytes.writeBigUInt64LE(BigInt(value));
    return bytes.subarray(0, width);
  }));
}

/**
 * `files` is an object or a list of pairs, with a name in text or in bytes. No name is marked as UTF-8. The options set
 * every entry's `flags`, `method` and stated `size`.
 */
export function archive(files, { flags = 0, method = 8, size, zip64 = false } = {}) {
  const bodies = [], listing = [], FULL = 0xffff_ffff;
  let at = 0;
  for (const [label, content] of Array.isArray(files) ? files : Object.entries(files)) {
    const name = Buffer.from(label),
      bytes = Buffer.from(content),
      packed = method === 8 ? deflateRawSync(bytes) : bytes;
    const sizes = [packed.length, size ?? bytes.length];
    const extra = zip64 ? fields([2, 1], [2, 16], [8, sizes[1]], [8, sizes[0]]) : Buffer.alloc(0);
    const shared = Buffer.concat([
      fields([2, 45], [2, flags], [2, method], [4, 0x21_0000], [4, crc32(bytes)]),
      fields(...sizes.map((each) => [4, zip64 ? FULL : each]), [2, name.length], [2, extra.length]),
    ]);
    listing.push(fields([4, 0x02014b50], [2, 45]), shared, Buffer.alloc(10), fields([4, at]), name, extra);
    at += bodies[bodies.push(Buffer.concat([fields([4, 0x04034b50]), shared, name, extra, packed])) - 1].length;
  }
  const list = Buffer.concat(listing), count = bodies.length;
  const long = fields([4, 0x06064b50], [8, 44], [2, 45], [2, 45], [8, 0], [8, count], [8, count], [8, list.length], [
    8,
    at,
  ]);
  const locator = fields([4, 0x07064b50], [4, 0], [8, at + list.length], [4, 1]);
  const end = fields([4, 0x06054b50], [4, 0], [2, count], [2, count], [4, list.length], [4, zip64 ? FULL : at], [2, 0]);
  return new Uint8Array(Buffer.concat([...bodies, list, ...zip64 ? [long, locator] : [], end]));
}
