// Tells how an input is packed by its first bytes, as names and headers are often wrong: `x.csv.gz` with
// `Content-Encoding: gzip` is packed once by some servers and twice by others.
import type { ByteInput } from "../../contracts/storage.ts";
import { PeekedInput } from "../../storage/peeked_input.ts";
import { readRange } from "../../storage/streams.ts";
import { describeName, formatOf, isBinary } from "../mod.ts";
import type { Compression } from "../options.ts";
import { isZippedDocument } from "../unsupported.ts";
import { decoded } from "./byte_input.ts";
import { TooLargeUnpacked, unpackedLimit } from "./too_large.ts";

type Packing = "gzip" | "zstd" | "zip";

/** A zstd file may open with a frame that is to be skipped, as those of `pzstd` do. */
const MAGIC_NUMBERS: [Packing, number[]][] = [
  ["gzip", [0x1f, 0x8b]],
  ["zstd", [0x28, 0xb5, 0x2f, 0xfd]],
  ["zstd", [0x50, 0x2a, 0x4d, 0x18]],
  ["zip", [0x50, 0x4b, 0x03, 0x04]],
  ["zip", [0x50, 0x4b, 0x05, 0x06]],
  ["zip", [0x50, 0x4b, 0x07, 0x08]],
];
const MAGIC_BYTES = 4;
export const ZIP_NAME = /\.zip$/i;
/** The name of a zip file's first entry lies within these, and tells a workbook from an archive. */
const ZIP_OPENING_BYTES = 128;
/** The last record of an archive that has no comment. */
const ZIP_END_BYTES = 22;

/** A packed file may be packed once more for the transfer. */
const MOST_LAYERS = 2;

export interface Unpacking {
  /** For messages. Its ending counts only for an input that ends too soon to tell. */
  name: string;
  /** The option. It overrules the bytes. */
  compression?: Compression;
  format?: string;
  /** What a compressed input may come to, in place of the usual limit. */
  maxBytes?: number;
}

export interface Unpacked {
  input: ByteInput;
  /** The outer one. */
  compression: Compression;
  /** It is a zip file: an `archive` of files, or one `document` such as a workbook. */
  zip?: "archive" | "document";
}

export function packingOf(opening: Uint8Array): Packing | undefined {
  return MAGIC_NUMBERS.find(([, magic]) => magic.every((byte, at) => byte === opening[at]))?.[0];
}

/** A workbook need not begin as most do, so only a name overrules a `format` that says it is one. */
export function zipKindOf(opening: Uint8Array, name: string, format: string | undefined): Unpacked["zip"] {
  const isWorkbook = format !== undefined && formatOf(format).isBinary && !ZIP_NAME.test(name);
  return isWorkbook || isZippedDocument(name, opening) ? "document" : "archive";
}

function mayBePacked(opening: Uint8Array): boolean {
  return MAGIC_NUMBERS.some(([, magic]) => opening.every((byte, at) => byte === magic[at]));
}

/** Undoes gzip and zstd. An input that has neither keeps its random access. A failure closes the input. */
export async function unpacked(raw: ByteInput, wanted: Unpacking): Promise<Unpacked> {
  const { name, compression: given, format, maxBytes } = wanted, layers: Compression[] = [];
  const packed = new PeekedInput(raw);
  let input = packed, zip: Unpacked["zip"];
  try {
    let packing = given && given !== "none" ? given : await packingIn(input, name);
    if (!packing && ZIP_NAME.test(name) && await endsAsZip(input)) packing = "zip";
    while (packing && packing !== "zip" && given !== "none" && layers.length < MOST_LAYERS) {
      layers.push(packing);
      input = new PeekedInput(await decoded(input, name, packing));
      packing = await packingIn(input, "");
    }
    if (packing === "zip") {
      await input.peek(ZIP_OPENING_BYTES);
      zip = zipKindOf(input.opening, name, format);
    }
  } catch (error) {
    input.close();
    throw error;
  }
  // Text in one layer is only streamed, at any size. A zip file or a binary format is copied to the disk.
  if (layers.length > 1 || (layers.length > 0 && (zip || isBinary(format) || maxBytes !== undefined))) {
    input.onRead = (count) => {
      const limit = maxBytes ?? unpackedLimit(raw.size ?? packed.count);
      if (count > limit) throw new TooLargeUnpacked(name, limit, maxBytes === undefined);
    };
  }
  return { input, compression: layers[0] ?? "none", zip };
}

/** The bytes in UTF-8, if they are text in another `encoding`. */
export async function transcoded(
  { input, zip }: Unpacked,
  { name, format, encoding }: { name: string; format?: string; encoding?: string },
): Promise<ByteInput> {
  return zip || isBinary(format) ? input : await decoded(input, name, "none", encoding);
}

/** The last part of a split archive, and one with a program in front, begin with anything. */
async function endsAsZip(input: ByteInput): Promise<boolean> {
  const file = input.randomAccess;
  if (!file || file.size < ZIP_END_BYTES) return false;
  const end = await readRange(file, { start: file.size - ZIP_END_BYTES, end: file.size });
  input.seek(0);
  return packingOf(end) === "zip";
}

/** It reads no further than it must, since the rest of a pipe may be long in coming. */
async function packingIn(input: PeekedInput, name: string): Promise<Packing | undefined> {
  await input.peek(MAGIC_BYTES, (opening) => !!packingOf(opening) || !mayBePacked(opening));
  const found = packingOf(input.opening);
  if (found || !mayBePacked(input.opening)) return found;
  // It is cut short, which its codec will say.
  const { compression } = describeName(name);
  return compression !== "none" ? compression : ZIP_NAME.test(name) ? "zip" : undefined;
}
