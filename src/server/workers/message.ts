import { checkedName } from "../../contracts/function_name.ts";
import { parseJson } from "../../data/json_read.ts";
import { show } from "../../data/json_write.ts";
import type { Fields, Value } from "../../data/value.ts";
import { CLOSE_CODES, MAX_MESSAGE_BYTES } from "../../protocol/mod.ts";
import { messageOf } from "../../util/errors.ts";

/** A worker broke the protocol, which closes its connection. */
export class ProtocolError extends Error {
  override name = "ProtocolError";

  constructor(message: string, readonly code: number = CLOSE_CODES.malformed) {
    super(message);
  }
}

const encoder = new TextEncoder();

/** Reads the fields of a message. One of the wrong type is a `ProtocolError`, and a missing one is left to `absent`. */
class FieldReader<Absent> {
  constructor(readonly all: Fields, readonly absent: (field: string) => Absent) {}

  text(field: string): string | Absent {
    return this.#read(field, "text", (value) => typeof value === "string");
  }

  /** Text that is no name is the user's slip and not the client's, so it only fails the request. */
  name(field: string): string | Absent {
    const name = this.text(field);
    return typeof name === "string" ? checkedName(name) : name;
  }

  integer(field: string): number | Absent {
    return this.#read(field, "a whole number", (value): value is number => Number.isSafeInteger(value));
  }

  flag(field: string): boolean | Absent {
    return this.#read(field, "true or false", (value) => typeof value === "boolean");
  }

  list(field: string): Value[] | Absent {
    return this.#read(field, "a list", (value) => Array.isArray(value));
  }

  fields(field: string): Fields | Absent {
    return this.#read(field, "an object", (value) => value instanceof Map);
  }

  schema(field: string): Fields | boolean | Absent {
    return this.#read(field, "a JSON Schema", (value) => value instanceof Map || typeof value === "boolean");
  }

  /** Here alone, `null` is a value. */
  value(field: string): Value | Absent {
    return this.all.has(field) ? this.all.get(field)! : this.absent(field);
  }

  #read<T extends Value>(field: string, wanted: string, fits: (value: Value) => value is T): T | Absent {
    const value = this.all.get(field) ?? null;
    if (value === null) return this.absent(field);
    if (fits(value)) return value;
    throw new ProtocolError(`"${field}" must be ${wanted}, not ${show(value)}`);
  }
}

/** A message from a worker, with its numbers as they were written. */
export class ReceivedMessage extends FieldReader<never> {
  readonly type: string;
  readonly optional: FieldReader<undefined>;

  private constructor(all: Fields, readonly bytes: number) {
    super(all, (field) => {
      throw new ProtocolError(`a message ${field === "type" ? "" : `of type "${this.type}" `}needs "${field}"`);
    });
    this.type = this.text("type");
    this.optional = new FieldReader(all, () => undefined);
  }

  static parse(frame: unknown): ReceivedMessage {
    if (typeof frame !== "string") throw new ProtocolError("send JSON in text frames, not in binary ones");
    const bytes = frame.length > MAX_MESSAGE_BYTES ? undefined : encoder.encode(frame);
    if (!bytes || bytes.length > MAX_MESSAGE_BYTES) {
      throw new ProtocolError(`a message may have at most ${MAX_MESSAGE_BYTES / 2 ** 20} MiB`, CLOSE_CODES.tooLarge);
    }
    let value: Value;
    try {
      value = parseJson(bytes);
    } catch (error) {
      throw new ProtocolError(messageOf(error));
    }
    if (value instanceof Map) return new ReceivedMessage(value, bytes.length);
    throw new ProtocolError(`a message must be a JSON object, not ${show(value)}`);
  }
}
