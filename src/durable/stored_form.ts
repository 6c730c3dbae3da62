import { decodeValue, encodeValue, fromBytes, toBytes } from "../core/codec.ts";
import type { Stored } from "../core/envelope.ts";
import type { Fields, Value } from "../core/value.ts";

const encoder = new TextEncoder(), decoder = new TextDecoder();

/** A value as text, to stand in plain data. */
export function pack(value: Value | undefined): string | undefined {
  return value === undefined ? undefined : decoder.decode(encodeValue(value));
}

export function unpack(text: string | undefined): Value | undefined {
  return text === undefined ? undefined : decodeValue(encoder.encode(text));
}

interface PackedValues {
  record: string;
  data?: string;
  metadata?: string;
}

export function encodeEnvelope({ record, data, provenance: { metadata, ...provenance }, ...rest }: Stored): Uint8Array {
  return toBytes({ ...rest, provenance, record: pack(record), data: pack(data), metadata: pack(metadata) });
}

export function decodeEnvelope(bytes: Uint8Array): Stored {
  const { record, data, metadata, ...rest } = fromBytes<Omit<Stored, keyof PackedValues> & PackedValues>(bytes);
  if (metadata !== undefined) rest.provenance.metadata = unpack(metadata) as Fields;
  return { ...rest, record: unpack(record)!, data: unpack(data) };
}
