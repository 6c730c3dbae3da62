import { OPEN_ARRAY, OPEN_OBJECT } from "../../formats/json/syntax.ts";
import { RecordError } from "../../util/errors.ts";

/** A zero, and the id of a schema in four bytes. */
const PREFIX_BYTES = 5;

/**
 * The JSON behind the prefix that the serializers of Confluent's schema registry write, or the body if it has none. Text
 * in UTF-16 may begin with one zero too, so only ids below 2^24 are recognised. It throws if no JSON follows.
 */
export function withoutSchemaId(body: Uint8Array): Uint8Array {
  if (body[0] !== 0 || body[1] !== 0 || body.length <= PREFIX_BYTES) return body;
  if (body[PREFIX_BYTES] === OPEN_OBJECT || body[PREFIX_BYTES] === OPEN_ARRAY) return body.subarray(PREFIX_BYTES);
  const id = new DataView(body.buffer, body.byteOffset).getUint32(1);
  throw new RecordError(
    `the body looks like Avro or Protobuf, behind the id ${id} of a schema registry. Sohara reads only JSON there; ` +
      "have the producer write that, or take the bytes with `body: raw`",
  );
}
