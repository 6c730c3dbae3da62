import { heap } from "../../src/bytes/arena.ts";
import { PADDING } from "../../src/bytes/bytes.ts";
import { placeOf } from "../../src/data/lineage.ts";
import { chunkOf, decodeAlone, Decoder } from "../../src/formats/blocks/decoder.ts";
import { formatOf, namesOf, readerFactoryOf, STREAMING_FORMATS } from "../../src/formats/mod.ts";
import { KernelArena } from "../../src/kernels/memory.ts";

const factories = {};
for (const name of namesOf(STREAMING_FORMATS)) factories[name] = await readerFactoryOf(name);
export const readerOf = (format, options) => factories[format](options);

export const utf8 = (text) => new TextEncoder().encode(text);

/**
 * Decodes input that is cut at the given offsets. With `alone`, each chunk is first tried out of order with a reader of
 * its own, as another thread would. With `stalls`, the input goes quiet at each cut.
 */
export function decode(format, input, { cuts = [], alone = false, stalls = false, ...options } = {}) {
  const bytes = typeof input === "string" ? utf8(input) : input;
  const notes = [], pieces = [];
  const origin = { source: "in", position: 0, timestamp: 0, file: "in" };
  const decoder = new Decoder(readerOf(format, options), origin, (note) => notes.push(note));
  const other = readerOf(format, options);
  const offsets = [0, ...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  for (let i = 1; i < offsets.length && !pieces.at(-1)?.rejects.at(-1)?.isFatal; i++) {
    const length = offsets[i] - offsets[i - 1], isLast = i === offsets.length - 1;
    // Memory that is used again holds anything, so the padding here is as awkward as can be.
    const padded = utf8('"\\,1e'.repeat(Math.ceil((length + PADDING) / 5)));
    padded.set(bytes.subarray(offsets[i - 1], offsets[i]));
    const { dialect } = decoder.cursor;
    const apart = alone && dialect && !isLast && decodeAlone(other, chunkOf(padded, length, false), dialect, {
      ...origin,
      position: offsets[i - 1],
      line: decoder.nextLine,
    }, new KernelArena());
    const isUsable = apart && decoder.isAtRest;
    if (isUsable) decoder.skip(length, apart.lines);
    const piece = isUsable ? apart.piece : decoder.decode(chunkOf(padded, length, isLast, stalls), heap);
    if (piece) pieces.push(piece);
  }
  const batches = pieces.map((piece) => piece.batch);
  return {
    batches,
    notes,
    records: batches.flatMap((batch) => batch.records()),
    lines: batches.flatMap((batch) => Array.from(batch.rows, (row) => batch.lineage(row).line)),
    errors: pieces.flatMap((piece) => piece.rejects).map((reject) =>
      `${placeOf(reject.provenance)}: ${reject.error.message}`
    ),
  };
}

/** The text that a sink would write for these batches. A failed record throws. */
export async function encode(format, batches, options = {}) {
  const { encoder } = await formatOf(format).writer(options);
  const report = {
    fail(_batch, _row, error) {
      throw error;
    },
  };
  const [first, ...rest] = batches.map((batch) => encoder.encode(batch, report)).filter((bytes) => bytes.length > 0);
  const parts = [...(first ? encoder.begin(first) : []), ...rest, encoder.end(!first)];
  return parts.map((part) => new TextDecoder("utf-8", { ignoreBOM: true, fatal: true }).decode(part)).join("");
}

export const convert = (from, to, input, options) => encode(to, decode(from, input, options).batches);
