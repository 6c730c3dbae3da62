import { ByteWriter, decodeText } from "../bytes/bytes.ts";
import { JsonReader } from "./json_read.ts";
import { writeJson } from "./json_write.ts";
import { fromPlain, type Value } from "./value.ts";

// Listings, notices and metadata put levels of their own around users' values. The limit on nesting is for those values
// alone, so it must not apply here. A dead letter may even be past it, since that can be why it failed.

/** The depth to count from, with which the limit is never reached. */
const UNCOUNTED = -Infinity;

/** Like `fromPlain`, for Sohara's own data with values in it. */
export function wrapperOf(plain: unknown): Value {
  return fromPlain(plain, UNCOUNTED);
}

export function wrapperToJson(plain: unknown): string {
  const out = new ByteWriter();
  writeJson(out, wrapperOf(plain), false, UNCOUNTED);
  return decodeText(out.bytes, 0, out.at);
}

/** Only for what `wrapperToJson` wrote. */
export function parseWrapper(json: string): Value {
  return new JsonReader(new TextEncoder().encode(json)).value(UNCOUNTED);
}
