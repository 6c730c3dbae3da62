import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { isUtf8 } from "node:buffer";
import { ByteWriter } from "../../bytes/bytes.ts";
import { SoharaError } from "../../util/errors.ts";
import { JsonReader, JsonSyntaxError } from "../../data/json_read.ts";
import type { Fields } from "../../data/value.ts";
import type { Awaitable } from "../../contracts/step.ts";
import type { Submission } from "../../contracts/trigger.ts";
import { decodeAll, type Note } from "../../formats/blocks/decoder.ts";
import { packingOf, zipKindOf } from "../../formats/blocks/packing.ts";
import { readArchiveBytes, readBytes } from "../../formats/blocks/pieces.ts";
import { TooLargeUnpacked } from "../../formats/blocks/too_large.ts";
import { CR, LF, type Reader, SPACE } from "../../formats/format.ts";
import { formatOfMediaType, formatOfOptions, isBinary, readerOf } from "../../formats/mod.ts";
import { declaredEncodingOf, formatOfContents, formatOfSignature, hasBom, openingOf } from "../../formats/sniff.ts";
import { recordWriter } from "../../formats/json/encoder.ts";
import type { ReadOptions } from "../../formats/options.ts";
import { countByte } from "../../kernels/search.ts";
import { EQUALS, urlEncodedFields } from "../../data/url_encoded.ts";
import { bytesFields, decoderOf, decodeUtf8, multipartFields, notText } from "../../http/form.ts";
import { Rejection } from "../../http/rejection.ts";

type Records = Submission["records"];

const FORMS = new Map([
  ["application/x-www-form-urlencoded", "form"],
  ["multipart/form-data", "multipart"],
]);

/** The types that clients send by default, and those that name only a compression. */
const UNLABELLED = [
  "",
  "text/plain",
  "application/octet-stream",
  "application/gzip",
  "application/x-gzip",
  "application/zstd",
];
const TYPES = "application/json, application/x-ndjson, text/csv, application/xml or a form";
const AS_IT_IS = ". To take any body, set `body: text` on the trigger";

/** Each record of a table repeats the header, so a small body can expand without limit. */
const MOST_GROWTH = 32;

/** It learns the layouts of records, which the requests of a sender share. */
let linesReader: Reader | undefined;

/** The records that a body stands for, or a `Rejection`. It may change `body`. */
export function recordsOf(
  body: Uint8Array,
  contentType: string,
  maxBody: number,
  note: Note = () => {},
  options: ReadOptions & { format?: string } = {},
): Awaitable<Records> {
  const given = formatOfOptions(options);
  const isZip = packingOf(body) === "zip";
  if (isZip && zipKindOf(body, "", given ?? formatOfMediaType(contentType.toLowerCase())) === "archive") {
    return rowsOf(body, undefined, MOST_GROWTH * maxBody, note, options);
  }
  if (contentType === "application/json" && !given && !getBOMEncoding(body)) return jsonLine(body);
  const type = contentType.split(";", 1)[0].trim().toLowerCase();
  const labelled = given ?? FORMS.get(type) ?? formatOfMediaType(type);
  const isOpen = labelled === undefined || (labelled === "form" && !/^[\w%.[\]-]+=/.test(openingOf(body)));
  const format = isOpen ? formatOfSignature(body) ?? labelled : labelled;
  const charset = charsetOf(body, contentType) ?? declaredEncodingOf(body, format);
  if (format === "multipart") return multipartFields(body, contentType).then((fields) => [fields]);
  if (body.length === 0 && (type === "" || format === undefined || format === "form")) return [new Map()];
  if (format === undefined && !UNLABELLED.includes(type)) {
    throw new Rejection(415, `a body of the type "${type}" can't be read; send ${TYPES}${AS_IT_IS}`);
  }
  // `curl -d` calls everything a form.
  if (format === "form" && formatOfContents(body) !== "json" && body.includes(EQUALS)) {
    return [urlEncodedFields(body, charset ? decoderOf(charset) : decodeUtf8)];
  }
  if (format !== "form" && isBinary(format)) return rowsOf(body, format!, MOST_GROWTH * maxBody, note, options);
  const utf8 = charset === undefined || charset === "utf-8" ? body : new TextEncoder().encode(decoderOf(charset)(body));
  if (format === undefined || format === "form") {
    return jsonLine(utf8, `. If it is not JSON, label it as ${TYPES}${AS_IT_IS}`);
  }
  if (format === "json") return jsonLine(utf8);
  if (!isUtf8(utf8)) throw notText("utf-8");
  return rowsOf(withoutBom(utf8), format, MOST_GROWTH * maxBody, note, options);
}

/** The one record of a body that is taken as it is. */
export function unparsedRecord(body: Uint8Array, contentType: string, form: "text" | "raw"): Fields {
  if (form === "raw") return bytesFields(body, contentType);
  return new Map([["text", decoderOf(charsetOf(body, contentType) ?? "utf-8")(body)]]);
}

function charsetOf(body: Uint8Array, contentType: string): string | undefined {
  return getBOMEncoding(body) ?? /;\s*charset\s*=\s*"?([^";\s]+)/i.exec(contentType)?.[1].toLowerCase();
}

/** One JSON text on one line. It is checked and never built, so every value keeps its spelling. */
function jsonLine(body: Uint8Array, hint = ""): Uint8Array {
  const bytes = withoutBom(body), reader = new JsonReader(bytes);
  try {
    reader.skipValue();
    if (reader.peek() >= 0) throw reader.unexpected("the end");
  } catch (error) {
    if (!(error instanceof SoharaError)) throw error;
    throw new Rejection(400, error.message + (error instanceof JsonSyntaxError ? `, at byte ${error.at}` : "") + hint);
  }
  if (!isUtf8(bytes)) throw notText("utf-8");
  for (let at = 0; reader.isIrregular && at < bytes.length; at++) {
    if (bytes[at] === LF || bytes[at] === CR) bytes[at] = SPACE;
  }
  return bytes;
}

/**
 * One bad row refuses the whole body, so that the sender can mend it and send all of it again. Without a `format`, the
 * body is a zip archive.
 */
async function rowsOf(
  bytes: Uint8Array,
  format: string | undefined,
  limit: number,
  note: Note,
  options: ReadOptions & { format?: string },
): Promise<Uint8Array> {
  const origin = { source: "body", file: "body", position: 0, timestamp: 0 };
  const reading = { name: "the body", options: { ...options, isMessage: true }, origin, note, maxBytes: limit };
  try {
    const pieces = format === "jsonl"
      ? [decodeAll(linesReader ??= await readerOf(format, {}), bytes, origin, note)]
      : format
      ? readBytes(bytes, { ...reading, format })
      : readArchiveBytes(bytes, { ...reading, format: formatOfOptions(options) });
    let out: ByteWriter | undefined;
    for await (const { batch, rejects: [bad] = [] } of pieces) {
      // A sender has no options to set.
      const problem = bad?.error.message.replace("set `format: json`", "send one as application/json");
      if (bad) throw new Rejection(400, `${bad.provenance.file}:${bad.provenance.line}: ${problem}`);
      // A value may span several lines, but is stored on one.
      if (format === "jsonl" && !bytes.includes(CR) && lineCount(bytes) === batch.size) return bytes;
      const write = recordWriter(batch, out ??= new ByteWriter(3 * bytes.length), true);
      for (const row of batch.rows) {
        write(row);
        out.byte(LF);
        if (out.at > limit) {
          throw new Rejection(413, `the rows come to over ${limit} bytes as JSON; send fewer at once`);
        }
      }
    }
    return out!.written();
  } catch (error) {
    if (error instanceof TooLargeUnpacked) throw new Rejection(413, `${error.message}; send fewer rows at once`);
    throw error instanceof SoharaError && !(error instanceof Rejection) ? new Rejection(400, error.message) : error;
  }
}

function lineCount(bytes: Uint8Array): number {
  return countByte(bytes, 0, bytes.length - 1, LF) + 1;
}

function withoutBom(bytes: Uint8Array): Uint8Array {
  return hasBom(bytes) ? bytes.subarray(3) : bytes;
}
