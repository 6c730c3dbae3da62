import { parseJson } from "../../data/json_read.ts";
import { SoharaError } from "../../util/errors.ts";
import type { Signature } from "./signature.ts";

/** What is known of a service that sends webhooks. */
export interface Scheme {
  /** Defaults for the options under `hmac`. */
  signature: Partial<Signature>;
  /** The default of `max_body`, in bytes. */
  maxBody?: number;
  /** The service gives up soon after so many milliseconds, and takes any status but a 2xx for a failed delivery. */
  answerWithin?: number;
  /** It never sends a delivery again by itself. */
  sendsOnce?: boolean;
  /** For a service that has in the body what others have in headers. A `challenge` is to be sent back. */
  inspect?(body: Uint8Array): { id?: string; challenge?: string };
}

export const SCHEMES = {
  github: {
    signature: { header: "X-Hub-Signature-256", prefix: "sha256=", id_header: "X-GitHub-Delivery" },
    maxBody: 25 * 2 ** 20,
    answerWithin: 8000,
    sendsOnce: true,
  },
  shopify: {
    // Its `X-Shopify-Event-Id` is shared by the different webhooks that one action fires.
    signature: { header: "X-Shopify-Hmac-Sha256", encoding: "base64", id_header: "X-Shopify-Webhook-Id" },
    answerWithin: 4000,
  },
  slack: {
    signature: {
      header: "X-Slack-Signature",
      prefix: "v0=",
      signed: "v0:{timestamp}:{body}",
      timestamp_header: "X-Slack-Request-Timestamp",
    },
    answerWithin: 2500,
    inspect: inspectSlackEvent,
  },
  "standard-webhooks": {
    signature: {
      header: "webhook-signature",
      encoding: "base64",
      prefix: "v1,",
      signed: "{id}.{timestamp}.{body}",
      timestamp_header: "webhook-timestamp",
      id_header: "webhook-id",
      secret_encoding: "base64",
    },
  },
  stripe: {
    signature: { header: "Stripe-Signature", prefix: "v1=", signed: "{timestamp}.{body}", timestamp_prefix: "t=" },
  },
} satisfies Record<string, Scheme>;

export type SchemeName = keyof typeof SCHEMES;

function inspectSlackEvent(body: Uint8Array): { id?: string; challenge?: string } {
  try {
    const event = parseJson(new TextDecoder().decode(body));
    if (!(event instanceof Map)) return {};
    if (event.get("type") === "url_verification") return { challenge: String(event.get("challenge")) };
    return { id: event.get("event_id")?.toString() };
  } catch (error) {
    // Commands and interactions come as forms, and are never sent again.
    if (error instanceof SoharaError) return {};
    throw error;
  }
}
