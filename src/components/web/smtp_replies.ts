import type { NodemailerError } from "nodemailer";

/** Closing down, no mail taken here, and the replies of RFC 4954 that ask for a sign-in or for TLS. */
const SESSION_CODES = new Set([421, 432, 521, 530, 534, 535, 538]);
/** The enhanced status codes that say the same. */
const SESSION_STATUS = /^\d{3}[ -][45]\.7\.(8|9|10|11|12|14|57)\b/;

/** Servers give these refusals of a client the same codes as that of an unknown recipient, so only the words tell. */
const ABOUT_THE_CLIENT = [
  /\brelay(ing)? (access )?(is )?(denied|not (permitted|allowed))|unable to relay/i,
  /authentication (is )?required|not authenticated|must authenticate/i,
  /client host|helo command rejected|sender address rejected|sending (limit|quota)/i,
];

/** The replies to `MAIL FROM` that are about the message's size or its sender's spelling. */
const OWN_SENDER_CODES = new Set([501, 552, 555]);

/**
 * What a failure is about. `either` is most likely the account or the set-up, but may be this message alone, which shows
 * when the server takes another.
 */
export function blameFor(error: NodemailerError): "session" | "either" | "message" {
  const { code, command, responseCode, response = "" } = error;
  if (code !== "EENVELOPE" && code !== "EMESSAGE") return "session";
  if (responseCode === undefined) return "message";
  if (SESSION_CODES.has(responseCode) || SESSION_STATUS.test(response)) return "session";
  if (command === "MAIL FROM" && !OWN_SENDER_CODES.has(responseCode)) return "either";
  return ABOUT_THE_CLIENT.some((words) => words.test(response)) ? "either" : "message";
}
