import type { Piece } from "../../contracts/source.ts";
import type { Origin } from "../../formats/blocks/decoder.ts";
import type { InputBlock } from "../../formats/blocks/file_blocks.ts";
import { type PieceCursor, readArchive, readPieces } from "../../formats/blocks/pieces.ts";
import { formatOfOptions } from "../../formats/mod.ts";
import type { Exchange } from "../../http/exchange.ts";
import { formOf, openBody, type ReplyOptions, unreadable } from "./reply.ts";

/** How far a reply has been read. It is plain JSON, for checkpoints. */
export interface Place {
  cursor: PieceCursor;
  /** The reply's version, from its headers. */
  stamp: string | null;
  /** No record has come so far, not even a bad one. */
  isEmpty?: boolean;
}

export interface Portion {
  piece: Piece;
  place: Place;
  isLast: boolean;
}

/** Decodes a reply as it arrives. With `from`, it skips the records that an earlier attempt has given. */
export async function* download(
  exchange: Exchange,
  options: ReplyOptions,
  origin: Origin,
  from?: Place,
): AsyncGenerator<Portion, void> {
  try {
    const { headers } = exchange.response, form = formOf(exchange, options);
    const stamp = headers.get("etag") ?? headers.get("last-modified") ?? headers.get("content-length");
    if (from && from.stamp !== stamp) throw exchange.error("has changed since a part of it was read; start over");
    // The timeout runs only while reading, and not while the flow processes the records.
    const read = () => (exchange.startTimer(), exchange.read().finally(() => exchange.stopTimer()));
    const { input, isArchive } = await openBody(read, form);
    const pieces = (isArchive ? readArchive : readPieces)(input, {
      name: "it",
      format: isArchive ? formatOfOptions(options) : form.format,
      // The text is in UTF-8 by now, whatever it says of itself.
      options: form.hasCharset && !isArchive ? { ...options, encoding: form.encoding } : options,
      origin,
      note: (message) => exchange.link.context.log("info", message),
      from: from?.cursor,
      checkFirst: form.format ? undefined : (block) => refuseMarkup(exchange, block),
    });
    let isEmpty = !from || !!from.isEmpty;
    for await (const { piece, cursor, isLast } of pieces) {
      isEmpty &&= piece.batch.size === 0 && !piece.rejects?.length;
      yield { piece, place: { cursor, stamp, isEmpty }, isLast };
    }
  } catch (error) {
    throw unreadable(exchange, error);
  } finally {
    exchange.close();
  }
}

/** What has no known format is taken for CSV, which a page of HTML would pass for. */
function refuseMarkup(exchange: Exchange, { format, bytes, length }: InputBlock): void {
  if (format !== "csv" || !/html|xml/i.test(exchange.response.headers.get("content-type") ?? "")) return;
  const start = exchange.excerpt(new TextDecoder().decode(bytes.subarray(0, length)));
  throw exchange.error(`answered with markup, not records; check \`url\`, or set \`format\`. It begins: ${start}`);
}
