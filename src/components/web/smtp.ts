import { checkServerIdentity } from "node:tls";
import { createTransport, type NodemailerError, type SendMailOptions } from "nodemailer";
import type { StepContext } from "../../contracts/context.ts";
import { uncheckedChainError } from "../../util/certificates.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import { masker } from "../../data/secrets.ts";
import { withoutBrackets } from "../../http/listening.ts";
import { DEFAULT_TIMEOUT } from "./calls.ts";
import { readCertificates } from "../../util/pem.ts";
import { blameFor } from "./smtp_replies.ts";

const SUBMISSION_PORT = 587, IMPLICIT_TLS_PORT = 465;

const serverFields = {
  host: opt.text("The mail server."),
  port: opt.integer("587 by default, or 465 with `tls: implicit`.", { min: 1, max: 65535 }).optional(),
  user: opt.text("Who to sign in as.").optional(),
  password: opt.text("Take it from the environment.").optional(),
  tls: opt.choice(
    ["starttls", "implicit", "none"],
    "By default STARTTLS is used where it is offered, and required before a password leaves the machine.",
  ).optional(),
};

export type Server = Checked<typeof serverFields>;

export const serverOption = opt.either(
  [opt.object(serverFields), opt.text().refine(serverOf)],
  "The server: `smtp://user:password@host:587`, `smtps://…` for TLS from the start, or a mapping.",
);

/** Parses the server's URL. Errors never show it, since it may hold a password. */
function serverOf(text: string): Server {
  const url = URL.parse(text.includes("://") ? text : `smtp://${text}`);
  if (!url?.hostname || !/^smtps?:$/.test(url.protocol) || url.search || url.hash || url.pathname.length > 1) {
    throw new SoharaError(
      "write smtp://user:password@host:port, or a mapping if the password has characters like # or /",
    );
  }
  return {
    host: withoutBrackets(url.hostname),
    port: Number(url.port) || undefined,
    user: decoded(url.username),
    password: decoded(url.password),
    tls: url.protocol === "smtps:" ? "implicit" : undefined,
  };
}

function decoded(part: string): string | undefined {
  try {
    return part.replace(/(%[\da-f]{2})+/gi, decodeURIComponent) || undefined;
  } catch {
    throw new SoharaError('in a user or a password, write "%" as %25, or give a mapping');
  }
}

/** How the connection is to be secured, in the terms of the mail library. */
export function securityOf(
  { host, port, password, tls }: Server,
): Record<"secure" | "requireTLS" | "ignoreTLS", boolean> {
  const isLocal = /^(localhost|127(\.\d+){3}|::1)$/i.test(host);
  return {
    secure: tls === "implicit" || (!tls && port === IMPLICIT_TLS_PORT),
    requireTLS: tls === "starttls" || (!tls && password !== undefined && !isLocal),
    ignoreTLS: tls === "none",
  };
}

/** A message that is being sent. */
export interface OutgoingMail {
  message: SendMailOptions;
  from: string;
  /** The recipients that the server has not yet accepted. */
  recipients: string[];
}

/** Connections to a mail server, which are made when needed and kept. */
export class Mailer {
  readonly #transport;
  readonly #name: string;

  constructor(readonly server: Server, ca: string | undefined, connections: number, readonly context: StepContext) {
    const { host, user, password: pass } = server, security = securityOf(server);
    const port = server.port ?? (security.secure ? IMPLICIT_TLS_PORT : SUBMISSION_PORT);
    const timeout = context.step.timeout ?? DEFAULT_TIMEOUT;
    this.#name = `the mail server ${host}:${port}`;
    this.#transport = createTransport({
      ...security,
      host,
      port,
      auth: user === undefined ? undefined : { user, pass },
      tls: {
        ca: ca === undefined ? undefined : readCertificates(ca),
        checkServerIdentity: (name, certificate) =>
          uncheckedChainError(certificate) ?? checkServerIdentity(name, certificate),
      },
      pool: true,
      maxConnections: connections,
      connectionTimeout: timeout,
      greetingTimeout: timeout,
      socketTimeout: timeout,
      // The engine does the retries.
      maxRequeues: 0,
    });
  }

  /** Makes one attempt. Recipients that the server accepts are removed from the message. */
  async send(outgoing: OutgoingMail): Promise<void> {
    const { message, from, recipients: to } = outgoing;
    const sending = this.#transport.sendMail({ ...message, envelope: { from, to } });
    const { accepted, rejected, rejectedErrors = [] } = await sending.catch((error) =>
      Promise.reject(this.#error(error))
    );
    if (rejected.length === 0) return;
    outgoing.recipients = rejected;
    const passing = rejectedErrors.find(({ responseCode = 0 }) => responseCode < 500);
    throw this.#error(
      passing ?? rejectedErrors[0],
      ` for ${rejected.join(", ")}, and took it for ${accepted.join(", ")}`,
    );
  }

  close(): void {
    this.#transport.close();
  }

  #error(error: NodemailerError, detail = ""): RecordError {
    const { code, responseCode, response, message } = error;
    const reason = masker([this.server.password ?? ""])(response ?? message).replace(/\s+/g, " ");
    // A server that took the message for some recipients has nothing against the session.
    const blame = detail ? "message" : blameFor(error);
    const isFinal = responseCode === undefined ? blame === "message" : responseCode >= 500;
    const problem = blame !== "session"
      ? `refused the message${detail}`
      : code === "EAUTH"
      ? "refused the sign-in"
      : "failed";
    const hint = code === "ETLS" || /certificate|issuer/i.test(reason)
      ? "; see `ca` and `smtp.tls`"
      : responseCode === 530
      ? "; see `smtp.user`, `smtp.password` and `smtp.tls`"
      : "";
    return new RecordError(`${this.#name} ${problem}: ${reason}${hint}`, {
      class: isFinal ? "data" : code === "ETIMEDOUT" ? "timeout" : "io",
      outage: !(isFinal && blame === "message"),
      affectsAll: blame === "session",
    });
  }
}
