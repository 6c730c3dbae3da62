// Which names stand for credentials. A name is read as words, so `accessToken`, `ACCESS_TOKEN` and `X-Access-Token` are alike.
import { memoized } from "../util/memo.ts";

const KINDS_OF_KEY = "api|access|auth|encryption|private|secret|signing";
const NOUNS = "token|secret|password|passwd|passphrase|passcode|pwd|credential|cookie|jwt|authori[sz]ation";
/** Words that may follow the noun, and leave it the credential itself. */
const FORMS = "value|string|hash|digest|header|b|base|pem|json|confirm|confirmation|old|new";

/** The last word says what a field holds: `access_token` is a credential, and `token_type` is not. */
const CREDENTIAL = new RegExp(
  `((${NOUNS})s?|(^| )(auth|bearer|client assertion)|(${KINDS_OF_KEY}) ?keys?|(^|(db|smtp|mail|user|admin) )pass)( (${FORMS}))*$`,
);
/** Tokens that are counted, and those that mark a place in a listing or a request. */
const ORDINARY =
  /(?<!(access|api|auth|id|refresh) ?)tokens$|(^| )(per|page|next|continuation|pagination|sync|idempotency) ?token$/;

/** Headers and query parameters have no ordinary data with these words, wherever in the name they stand. */
const IN_REQUEST = new RegExp(
  `${NOUNS}|authentication|hmac|passw|signature|(^|[-_])(auth|session)($|[-_])|^(key|sig|sessionid)$|` +
    `(${KINDS_OF_KEY}|subscription|functions)[-_]?key`,
);

/** Whether a field with this name holds a credential. So does one that `flatten` made of a credential's parts. */
export const isCredential: (name: string) => boolean = memoized((name) =>
  name.split(".").some((part) => {
    const words = wordsOf(part);
    return CREDENTIAL.test(words) && !ORDINARY.test(words);
  }), 4096);

/** The same for a header or a query parameter, where signatures, sessions and a bare `key` count too. */
export function isCredentialInRequest(name: string): boolean {
  return isCredential(name) || IN_REQUEST.test(name.toLowerCase());
}

function wordsOf(name: string): string {
  // Only the end of a name counts, and a name may be as long as its sender likes.
  return name.slice(-100).replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().replace(/[^a-z]+/g, " ").trim();
}
