import { decodeValue, encodeValueAsText, fromBytes, toBytes } from "../data/codec.ts";
import type { Stored } from "../contracts/envelope.ts";
import type { Fields, Value } from "../data/value.ts";

const encoder = new TextEncoder();

/** Encodes a value as text, so that it can be nested in plain data. */
export function pack(value: Value | undefined): string | undefined {
  return value === undefined ? undefined : encodeValueAsText(value);
}

export function unpack(text: string | undefined): Value | undefined {
  return text === undefined ? undefined : decodeValue(encoder.encode(text));
}

interface PackedValues {
  record: string;
  data?: string;
  metadata?: string;
}

/** Neighbours mostly share their event's metadata, which may be larger than a record, so the last is kept in both forms. */
let last: { metadata?: Fields; text?: string } = {};

function packMetadata(metadata: Fields | undefined): string | undefined {
  if (metadata !== last.metadata) last = { metadata, text: pack(metadata) };
  return last.text;
}

function unpackMetadata(text: string): Fields {
  if (text !== last.text) last = { metadata: unpack(text) as Fields, text };
  return last.metadata!;
}

export function encodeEnvelope(stored: Stored): Uint8Array {
  const { record, data, provenance } = stored, { metadata } = provenance;
  return toBytes({
    ...stored,
    provenance: metadata ? { ...provenance, metadata: undefined } : provenance,
    record: pack(record),
    data: pack(data),
    metadata: packMetadata(metadata),
  });
}

export function decodeEnvelope(bytes: Uint8Array): Stored {
  const { record, data, metadata, ...rest } = fromBytes<Omit<Stored, keyof PackedValues> & PackedValues>(bytes);
  if (metadata !== undefined) rest.provenance.metadata = unpackMetadata(metadata);
  return { ...rest, record: unpack(record)!, data: unpack(data) };
}
