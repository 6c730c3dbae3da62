import { Buffer } from "node:buffer";
import { SoharaError } from "../../util/errors.ts";
import { opt } from "../../contracts/options.ts";
import { bearerCheck, digestOf, isAmong, requireSecrets } from "../../http/bearer.ts";
import { Rejection } from "../../http/rejection.ts";
import { type SchemeName, SCHEMES } from "./schemes.ts";
import { checkSignature, type Signature } from "./signature.ts";

const DEFAULTS = { hash: "sha256", encoding: "hex", prefix: "", signed: "{body}", secret_encoding: "text" };

const secrets = (description: string) => opt.list(opt.text(), `${description} With a list, any one will do.`);

const hmacOption = opt.object({
  secret: secrets("The signing secret, as the sender shows it."),
  scheme: opt.choice(Object.keys(SCHEMES) as SchemeName[], "A known sender, which sets the options below.").optional(),
  header: opt.text("The header that has the signature.").optional(),
  hash: opt.choice(["sha1", "sha256", "sha384", "sha512"], "The default is `sha256`.").optional(),
  encoding: opt.choice(["hex", "base64"], "Of the signature. The default is `hex`, and `base64` may be URL-safe.")
    .optional(),
  prefix: opt.text("What stands before the signature, such as `sha256=`.").optional(),
  signed: opt.text(
    "The signed text, by default `{body}`. It may have `{timestamp}`, `{id}`, `{method}`, `{path}` and `{headers.NAME}`.",
  ).optional(),
  timestamp_header: opt.text("The header that has the signed time.").optional(),
  timestamp_prefix: opt.text("Or what stands before that time in the signature's header, such as `t=`.").optional(),
  tolerance: opt.duration("How far from now a signed time may be.").default("5m"),
  id_header: opt.text("The header that has the delivery's id, which is then its idempotency key.").optional(),
  secret_encoding: opt.choice(["text", "base64", "hex"], "How the secret spells the key. The default is `text`.")
    .optional(),
}, "A signature over the raw body.").refine((written) => {
  const given = Object.entries(written).filter(([, value]) => value !== undefined);
  const preset = written.scheme && SCHEMES[written.scheme].signature;
  const hmac = { ...DEFAULTS, ...preset, ...Object.fromEntries(given) } as Signature & { scheme?: SchemeName };
  if (hmac.header === undefined) {
    throw new SoharaError('"hmac" needs a "scheme", or the "header" that has the signature');
  }
  checkSignature(hmac);
  return hmac;
});

export const authOption = opt.object({
  bearer: secrets("The token that callers send as `Authorization: Bearer …`.").optional(),
  basic: opt.list(
    opt.object({
      user: opt.text("The name.").refine((user) => {
        if (!user.includes(":")) return user;
        throw new SoharaError("basic authentication can't carry a user with a colon");
      }),
      password: opt.text("The password."),
    }),
    "Who may call with basic authentication. With `bearer` too, either will do.",
  ).optional(),
  hmac: hmacOption.optional(),
}, "Who may call. Others get 401.").optional().refine((auth) => {
  if (auth.bearer || auth.basic || auth.hmac) return auth;
  throw new SoharaError('"auth" needs "bearer", "basic" or "hmac"; to let anyone call, leave it out');
});

type Auth = NonNullable<typeof authOption.checked>;
/** It throws a `Rejection` unless the `Authorization` header is right, and gives the user if that names one. */
type AuthorizationCheck = (headers: Headers) => string | void;

export function authorizationCheck({ bearer, basic }: Auth): AuthorizationCheck | undefined {
  const byToken = bearer && bearerCheck(bearer), byPassword = basic && basicCheck(basic);
  if (!byToken || !byPassword) return byToken ?? byPassword;
  return (headers) => (/^Bearer /i.test(headers.get("authorization") ?? "") ? byToken : byPassword)(headers);
}

function basicCheck(logins: NonNullable<Auth["basic"]>): AuthorizationCheck {
  requireSecrets(logins.map(({ password }) => password));
  const digests = logins.filter(({ password }) => password.trim())
    .map(({ user, password }) => digestOf(`${user}:${password.trim()}`));
  return (headers) => {
    const encoded = /^Basic +(\S+)$/i.exec(headers.get("authorization") ?? "")?.[1];
    const login = encoded && Buffer.from(encoded, "base64").toString();
    if (login && isAmong(digestOf(login), digests)) return login.slice(0, login.indexOf(":"));
    const problem = login ? "the user or the password is wrong" : "send a user and a password by basic authentication";
    throw new Rejection(401, problem, { "www-authenticate": 'Basic realm="sohara", charset="UTF-8"' });
  };
}
