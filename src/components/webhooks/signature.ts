import { Buffer } from "node:buffer";
import { createHmac } from "node:crypto";
import type { Clock } from "../../util/clock.ts";
import { SoharaError } from "../../util/errors.ts";
import { isAmong, requireSecrets } from "../../http/bearer.ts";
import { Rejection } from "../../http/rejection.ts";

/** How a sender signs its requests: the options under `hmac`, with all defaults filled in. */
export interface Signature {
  secret: string[];
  secret_encoding: "text" | "base64" | "hex";
  header: string;
  hash: string;
  encoding: "hex" | "base64";
  prefix: string;
  signed: string;
  timestamp_header?: string;
  timestamp_prefix?: string;
  id_header?: string;
  tolerance: number;
}

/** Splitting at it leaves the names of the placeholders at the odd places. */
const PLACEHOLDER = /\{([^{}]*)\}/;
const NAMES = ["body", "timestamp", "id", "method", "path"], HEADER = "headers.";
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
/** As seconds this would be the year 5138, so a larger number counts milliseconds. */
const MOST_SECONDS = 1e11;

/** Throws unless the options make a signature that protects the body, and the time if it has one. */
export function checkSignature(signature: Signature): void {
  const { header, signed, timestamp_header, timestamp_prefix, id_header } = signature;
  const names = signed.split(PLACEHOLDER).filter((_, at) => at % 2 === 1);
  const unknown = names.find((name) => !NAMES.includes(name) && !name.startsWith(HEADER));
  if (unknown !== undefined) {
    throw new SoharaError(`"signed" can't have {${unknown}}; it knows {${NAMES.join("}, {")}} and {${HEADER}NAME}`);
  }
  const signedHeaders = names.filter((name) => name.startsWith(HEADER)).map((name) => name.slice(HEADER.length));
  const odd = [header, timestamp_header, id_header, ...signedHeaders].find((name) => !HEADER_NAME.test(name ?? "-"));
  if (odd !== undefined) throw new SoharaError(`"${odd}" can't be the name of a header`);
  if (!names.includes("body")) throw new SoharaError('"signed" needs {body}, or anyone could change the body');
  if (names.includes("id") && !id_header) throw new SoharaError('the {id} in "signed" needs "id_header"');
  if (names.includes("timestamp") === ((timestamp_header ?? timestamp_prefix) !== undefined)) return;
  throw new SoharaError(
    names.includes("timestamp")
      ? 'the {timestamp} in "signed" needs "timestamp_header" or "timestamp_prefix"'
      : '"signed" needs {timestamp}, or anyone could change the time',
  );
}

/** The function throws a `Rejection` unless the request is signed with one of the secrets, and recently. */
export function signatureCheck(
  signature: Signature,
  challenge: string,
  clock: Clock,
): (request: Request, body: Uint8Array) => void {
  const { header, hash, encoding, timestamp_header, timestamp_prefix, id_header, tolerance } = signature;
  const keys = requireSecrets(signature.secret).map((secret) => keyOf(secret, signature.secret_encoding));
  const template = signature.signed.split(PLACEHOLDER), signaturesIn = itemsBehind(signature.prefix);
  const timestampsIn = timestamp_prefix === undefined ? undefined : itemsBehind(timestamp_prefix);
  const refuse = (problem: string) => new Rejection(401, problem, { "www-authenticate": challenge });
  return (request, body) => {
    const read = (name: string) => {
      const value = request.headers.get(name);
      if (value === null) throw refuse(`the request has no ${name} header`);
      return value;
    };
    const value = read(header);
    const timestamp = timestamp_header ? read(timestamp_header) : timestampsIn && (timestampsIn(value)[0] ?? "");
    const fill = (name: string): string | Uint8Array => {
      if (name === "body") return body;
      if (name === "timestamp") return timestamp!;
      if (name === "method") return request.method;
      if (name === "path") return request.url.replace(/^\w+:\/\/[^/]*/, "");
      return read(name === "id" ? id_header! : name.slice(HEADER.length));
    };
    const parts = template.map((part, at) => at % 2 === 1 ? fill(part) : part).filter(({ length }) => length > 0);
    const right = keys.map((key) => parts.reduce((hmac, part) => hmac.update(part), createHmac(hash, key)).digest());
    // One that is right is enough, as a sender signs twice while it changes its secret.
    if (!signaturesIn(value).some((given) => isAmong(Buffer.from(given, encoding), right))) {
      throw refuse(`${header} does not match the body; check the secret`);
    }
    if (timestamp !== undefined && !(Math.abs(clock.now() - timeOf(timestamp)) <= tolerance)) {
      throw refuse("the signed time is too far from now; check the clocks of both sides");
    }
  };
}

/** Finds the items with a prefix in a header such as `t=1,v1=ab`, whose prefixes may themselves have separators. */
function itemsBehind(prefix: string): (header: string) => string[] {
  const pattern = new RegExp(`(?<![^\\s,;])${RegExp.escape(prefix)}([^\\s,;]+)`, "g");
  return (header) => Array.from(header.matchAll(pattern), ([, item]) => item);
}

function timeOf(timestamp: string): number {
  const number = Number(timestamp);
  return Number.isNaN(number) ? Date.parse(timestamp) : number > MOST_SECONDS ? number : 1000 * number;
}

function keyOf(secret: string, encoding: Signature["secret_encoding"]): string | Uint8Array {
  if (encoding === "text") return secret;
  try {
    const key = encoding === "hex" ? Uint8Array.fromHex(secret) : Uint8Array.fromBase64(secret.replace(/^whsec_/, ""));
    if (key.length > 0) return key;
  } catch { /* It is not in that encoding. */ }
  throw new SoharaError(`this sender's secret is ${encoding}, and the one given is not; copy it from the sender`);
}
