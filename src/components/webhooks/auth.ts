import { Buffer } from "node:buffer";
import { createHmac } from "node:crypto";
import type { Clock } from "../../util/clock.ts";
import { SoharaError } from "../../util/errors.ts";
import { opt } from "../../contracts/options.ts";
import { isAmong, requireSecrets } from "../../http/bearer.ts";
import { Rejection } from "../../http/rejection.ts";

/** What a request says of its own signature. */
interface SignatureHeader {
  /** Signed in front of the body. */
  prefix: string;
  /** One that is right is enough, as a sender signs twice while it changes its secret. */
  signatures: string[];
  /** In seconds, for a scheme that signs the time. */
  timestamp?: string;
}

interface Scheme {
  header: string;
  encoding: "hex" | "base64";
  parse(value: string, headers: Headers): SignatureHeader;
  key?(secret: string): Uint8Array;
}

const SCHEMES = {
  github: {
    header: "X-Hub-Signature-256",
    encoding: "hex",
    parse: (value) => ({ prefix: "", signatures: tagged("sha256=", [value]) }),
  },
  stripe: {
    header: "Stripe-Signature",
    encoding: "hex",
    parse(value) {
      const items = value.split(/, */), [timestamp = ""] = tagged("t=", items);
      return { prefix: `${timestamp}.`, signatures: tagged("v1=", items), timestamp };
    },
  },
  "standard-webhooks": {
    header: "webhook-signature",
    encoding: "base64",
    parse(value, headers) {
      const id = headers.get("webhook-id") ?? "", timestamp = headers.get("webhook-timestamp") ?? "";
      return { prefix: `${id}.${timestamp}.`, signatures: tagged("v1,", value.split(" ")), timestamp };
    },
    key(secret) {
      try {
        const key = Uint8Array.fromBase64(secret.replace(/^whsec_/, ""));
        if (key.length > 0) return key;
      } catch { /* It is not base64. */ }
      throw new SoharaError("a standard-webhooks secret is base64, usually behind whsec_; copy it from the sender");
    },
  },
} satisfies Record<string, Scheme>;

const secrets = (description: string) => opt.list(opt.text(), `${description} With a list, any one will do.`);

export const authOption = opt.object({
  bearer: secrets("The token that callers send as `Authorization: Bearer …`.").optional(),
  hmac: opt.object({
    secret: secrets("The signing secret, as the sender shows it."),
    scheme: opt.choice(Object.keys(SCHEMES) as (keyof typeof SCHEMES)[], "How the sender signs."),
    tolerance: opt.duration("How far from now a signed time may be. The `github` scheme signs none.").default("5m"),
  }, "A signature over the raw body.").optional(),
}, "Who may call. Others get 401.").optional().refine((auth) => {
  if (auth.bearer || auth.hmac) return auth;
  throw new SoharaError('"auth" needs "bearer" or "hmac"; to let anyone call, leave it out');
});

type Auth = NonNullable<typeof authOption.checked>;

/** The function throws a `Rejection` unless the body is signed with one of the secrets, and recently. */
export function signatureCheck(
  { secret, scheme: name, tolerance }: NonNullable<Auth["hmac"]>,
  clock: Clock,
): (headers: Headers, body: Uint8Array) => void {
  const scheme: Scheme = SCHEMES[name], keys = requireSecrets(secret).map((each) => scheme.key?.(each) ?? each);
  const refuse = (problem: string) => new Rejection(401, problem, { "www-authenticate": `HMAC scheme="${name}"` });
  return (headers, body) => {
    const value = headers.get(scheme.header);
    if (value === null) throw refuse(`the request has no ${scheme.header} header`);
    const { prefix, signatures, timestamp } = scheme.parse(value, headers);
    const right = keys.map((key) => createHmac("sha256", key).update(prefix).update(body).digest());
    if (!signatures.some((signature) => isAmong(Buffer.from(signature, scheme.encoding), right))) {
      throw refuse(`${scheme.header} does not match the body; check the secret`);
    }
    if (timestamp !== undefined && !(Math.abs(clock.now() - 1000 * Number(timestamp)) <= tolerance)) {
      throw refuse("the signed time is too far from now; check the clocks of both sides");
    }
  };
}

function tagged(tag: string, items: string[]): string[] {
  return items.filter((item) => item.startsWith(tag)).map((item) => item.slice(tag.length));
}
