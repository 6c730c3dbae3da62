import { type Checked, opt } from "../../contracts/options.ts";
import { SoharaError } from "../../util/errors.ts";
import { webUrl } from "../call.ts";

const fields = {
  token_url: opt.text("The URL of the token endpoint.").refine((url) => {
    if (!webUrl(url)) throw new SoharaError("it must start with https:// or http:// and a host");
    return url;
  }),
  client_id: opt.text("The id of the client.").refine(trimmed),
  client_secret: opt.text("Its secret. A public client has none.").refine(trimmed).optional(),
  scope: opt.list(opt.text(), "The scopes to ask for.").optional(),
  refresh_token: opt.text("Gets tokens with this, and not as the client itself. The store keeps its successors.")
    .refine(trimmed).optional(),
  client_auth: opt.choice(["basic", "body"], "How the id and the secret are sent. By default both ways are tried.")
    .optional(),
  params: opt.mapping(opt.text(), "More parameters of the token request, such as `audience`.").optional(),
};

export type OAuthOptions = Checked<typeof fields>;

export const oauthOption = opt.object(fields, "Sends an OAuth 2.0 access token, and renews it.").refine((given) => {
  const own = given.params?.keys().find((name) => Object.hasOwn(fields, name));
  if (own) throw new SoharaError(`"${own}" stands beside "params", not under it`);
  if (given.client_secret !== undefined || given.refresh_token !== undefined || given.params) return given;
  throw new SoharaError('give a "client_secret", a "refresh_token" or both');
});

/** A secret from a file often ends in a line break. */
function trimmed(text: string): string {
  return text.trim();
}
