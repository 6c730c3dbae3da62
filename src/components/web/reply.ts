import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { parseJson } from "../../data/json_read.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import type { Piece } from "../../contracts/source.ts";
import type { Value } from "../../data/value.ts";
import { asUtf8 } from "../../formats/blocks/byte_input.ts";
import { decodeAll, type Note } from "../../formats/blocks/decoder.ts";
import { type Compression, readOptions } from "../../formats/options.ts";
import { isUtf8 } from "../../kernels/search.ts";
import { type Exchange, readUpTo } from "../../http/exchange.ts";
import { describeName, formatOfMediaType, namesOf, readerOf, STREAMING_FORMATS } from "../../formats/mod.ts";
import { formatOfContents } from "../../formats/sniff.ts";
import { textChunks } from "./unpacking.ts";

export const replyOptions = {
  format: opt.choice(
    namesOf(STREAMING_FORMATS),
    "By default the reply's `Content-Type` tells, or else the URL's extension.",
  )
    .optional(),
  max_size: opt.size("The most that a reply may take where it is read whole.").default(
    `${MAX_RECORD_BYTES / 2 ** 20}MiB`,
  ),
  ...readOptions,
};

export type ReplyOptions = Checked<typeof replyOptions>;

interface Form {
  format?: string;
  /** Unless it is `none`, the first bytes tell. */
  compression?: Compression;
  encoding: string;
}

/** The format of a reply: from the options, or else its `Content-Type`, or else its URL. */
export function formOf(exchange: Exchange, options: ReplyOptions): Form {
  const type = exchange.response.headers.get("content-type")?.toLowerCase() ?? "";
  const typed = formatOfMediaType(type);
  // A JSON or HTML reply may describe the file that the URL names, so the URL's extension does not count then.
  const named = typed === "json" || type.startsWith("text/html")
    ? undefined
    : describeName(exchange.url.pathname, STREAMING_FORMATS);
  const charset = options.encoding ?? /charset="?([\w:.-]+)/.exec(type)?.[1] ?? "utf-8";
  return {
    format: options.format ?? typed ?? named?.format,
    compression: options.compression,
    encoding: charset === "utf-8" ? charset : encodingOf(charset, exchange),
  };
}

function encodingOf(charset: string, exchange: Exchange): string {
  try {
    return new TextDecoder(charset).encoding;
  } catch {
    throw exchange.error(`answered in the unknown charset "${charset}"; set \`encoding\``);
  }
}

/** A reply as one value: a JSON document, the list of its rows or lines, or its text. An empty one is `null`. */
export async function readWhole(exchange: Exchange, options: ReplyOptions): Promise<{ value: Value; size: number }> {
  if (!exchange.response.ok) return await exchange.readStart().then(() => ({ value: null, size: 0 }));
  const form = formOf(exchange, options);
  let joined;
  try {
    joined = await readUpTo(options.max_size, await textChunks(() => exchange.read(), form));
    if (!joined) throw new SoharaError(`it is larger than the \`max_size\` of ${options.max_size} bytes`);
    const marked = getBOMEncoding(joined);
    if (marked === "utf-8") joined = joined.subarray(3);
    else if (marked) {
      joined = await new Response(await asUtf8(ReadableStream.from([joined]), "it", "none", marked)).bytes();
    }
  } catch (error) {
    throw unreadable(exchange, error);
  }
  const note = (message: string) => exchange.link.context.log("info", message);
  try {
    return { value: await valueOf(joined, form.format, options, note), size: joined.length };
  } catch (error) {
    if (!(error instanceof SoharaError)) throw error;
    const start = exchange.excerpt(new TextDecoder().decode(joined));
    throw unreadable(exchange, new SoharaError(`${error.message}. It begins: ${start}`));
  }
}

/** Adds the call to an error about the contents of its reply. */
export function unreadable(exchange: Exchange, error: unknown): unknown {
  if (!(error instanceof SoharaError) || error instanceof RecordError) return error;
  return exchange.error(`gave a reply that can't be read: ${error.message}`);
}

async function valueOf(
  bytes: Uint8Array,
  format: string | undefined,
  options: ReplyOptions,
  note: Note,
): Promise<Value> {
  const guess = formatOfContents(bytes);
  if (guess === undefined) return null;
  if (!isUtf8(bytes, 0, bytes.length)) throw new SoharaError("it is not UTF-8; set `encoding`");
  if (format === "json" || (!format && guess === "json")) {
    try {
      return parseJson(bytes);
    } catch (error) {
      // Many servers label JSON Lines as JSON.
      const { batch, rejects } = await rowsOf(bytes, "jsonl", options, note);
      if (!rejects?.length) return batch.records();
      if (format) throw error;
    }
  }
  if (!format) return new TextDecoder().decode(bytes);
  const { batch, rejects: [bad] = [] } = await rowsOf(bytes, format, options, note);
  if (bad) throw new SoharaError(`line ${bad.provenance.line}: ${bad.error.message}`);
  return batch.records();
}

async function rowsOf(bytes: Uint8Array, format: string, options: ReplyOptions, note: Note): Promise<Piece> {
  const origin = { source: "", position: 0, timestamp: 0, file: "the reply" };
  return decodeAll(await readerOf(format, options), bytes, origin, note);
}
