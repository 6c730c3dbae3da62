import { decodeText } from "../../bytes/bytes.ts";
import { checkedName } from "../../contracts/function_name.ts";
import { JsonReader, parseJson } from "../../data/json_read.ts";
import { show, toJson } from "../../data/json_write.ts";
import type { Fields, Value } from "../../data/value.ts";
import { CLOSE_ARRAY, CLOSE_OBJECT, OPEN_ARRAY, OPEN_OBJECT } from "../../formats/json/syntax.ts";
import { CLOSE_CODES, MAX_MESSAGE_BYTES } from "../../protocol/mod.ts";
import { messageOf, UsageError } from "../../util/errors.ts";

/** A worker sent what can't be answered, which closes its connection. */
export class ProtocolError extends Error {
  override name = "ProtocolError";

  constructor(message: string, readonly code: number = CLOSE_CODES.malformed) {
    super(message);
  }
}

const encoder = new TextEncoder();

/** Reads the fields of a message. One of the wrong type is a `UsageError`, and a missing one is left to `absent`. */
class FieldReader<Absent> {
  constructor(readonly all: Fields, readonly absent: (field: string) => Absent) {}

  text(field: string): string | Absent {
    return this.#read(field, "text", (value) => typeof value === "string");
  }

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
    throw new UsageError(`"${field}" must be ${wanted}, not ${show(value)}`);
  }
}

/** A message from a worker, with its numbers as they were written. */
export class ReceivedMessage extends FieldReader<never> {
  readonly type: string;
  readonly optional: FieldReader<undefined>;
  /** Why a request can't be carried out, whatever its type. */
  readonly problem?: string;
  readonly #results?: Uint8Array[];

  private constructor({ all, results, problem }: Contents, readonly bytes: number) {
    super(all, (field) => {
      throw new UsageError(`a message ${field === "type" ? "" : `of type "${this.type}" `}needs "${field}"`);
    });
    this.type = this.text("type");
    this.optional = new FieldReader(all, () => undefined);
    this.problem = problem;
    this.#results = results;
  }

  /** The JSON of each item of the list `results`. */
  results(): Uint8Array[] {
    if (this.#results) return this.#results;
    throw new ProtocolError('the "ok" of a call needs a list of "results"');
  }

  static parse(frame: unknown): ReceivedMessage {
    if (typeof frame !== "string") throw new ProtocolError("send JSON in text frames, not in binary ones");
    const bytes = frame.length > MAX_MESSAGE_BYTES ? undefined : encoder.encode(frame);
    if (!bytes || bytes.length > MAX_MESSAGE_BYTES) {
      throw new ProtocolError(`a message may have at most ${MAX_MESSAGE_BYTES / 2 ** 20} MiB`, CLOSE_CODES.tooLarge);
    }
    try {
      return new ReceivedMessage(contentsOf(bytes), bytes.length);
    } catch (error) {
      const contents = contentsDespiteNonNumbers(frame);
      if (contents) return new ReceivedMessage(contents, bytes.length);
      throw new ProtocolError(messageOf(error));
    }
  }
}

interface Contents {
  all: Fields;
  /** They are most of the traffic, and go on as bytes, so they are checked and not decoded. */
  results?: Uint8Array[];
  problem?: string;
}

function contentsOf(bytes: Uint8Array): Contents {
  const reader = new JsonReader(bytes), contents: Contents = { all: new Map() };
  if (reader.peek() !== OPEN_OBJECT) throw new Error(`a message must be a JSON object, not ${show(parseJson(bytes))}`);
  for (let more = reader.open(CLOSE_OBJECT); more; more = reader.more(CLOSE_OBJECT)) {
    const field = reader.name();
    if (field === "results" && reader.peek() === OPEN_ARRAY) contents.results = itemsOf(reader);
    else contents.all.set(field, reader.value(1));
  }
  if (reader.peek() >= 0) throw reader.unexpected("the end");
  return contents;
}

function itemsOf(reader: JsonReader): Uint8Array[] {
  const items: Uint8Array[] = [];
  for (let more = reader.open(CLOSE_ARRAY); more; more = reader.more(CLOSE_ARRAY)) {
    // Peeking passes over white space.
    reader.peek();
    const start = reader.at;
    reader.skipValue();
    items.push(reader.bytes.subarray(start, reader.at));
  }
  return items;
}

const STRING_OR_NON_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(NaN|-?Infinity)/g;

/**
 * Python's `json.dumps` writes `NaN` and `Infinity`, which are not JSON. They come from one record's data, so they fail
 * only the result or the request that has them. Gives nothing if the frame has another fault.
 */
function contentsDespiteNonNumbers(frame: string): Contents | undefined {
  const mark = crypto.randomUUID(), marked = RegExp(`${mark}([^"]+)`);
  const problemIn = (json: string) => {
    const word = marked.exec(json)?.[1];
    return word && `${word} is not a number that JSON can hold; give null or text in its place`;
  };
  try {
    const json = frame.replace(STRING_OR_NON_NUMBER, (token, word) => word ? `"${mark}${word}"` : token);
    const { all, results } = contentsOf(encoder.encode(json));
    const orFailure = (result: Uint8Array) => {
      const $error = problemIn(decodeText(result, 0, result.length));
      return $error ? encoder.encode(JSON.stringify({ $error })) : result;
    };
    return { all, results: results?.map(orFailure), problem: problemIn(toJson(all)) };
  } catch {
    return undefined;
  }
}
