import { protocolErrors, protocolErrorsCodesById } from "@platformatic/kafka";
import { messageOf, RecordError, SoharaError } from "../../util/errors.ts";
import type { Connecting } from "./options.ts";

export class KafkaError extends SoharaError {
  /** `code` is the protocol's name for a refusal. What `isTransient` may pass without anyone's help. */
  constructor(message: string, readonly isTransient: boolean, readonly code?: string) {
    super(message);
  }
}

/** The `code` of an error that says that no broker at all answers. */
export const UNREACHABLE = "UNREACHABLE";

export function isTransient(error: unknown): error is KafkaError {
  return error instanceof KafkaError && error.isTransient;
}

export function codeOf(error: unknown): string | undefined {
  return error instanceof KafkaError ? error.code : undefined;
}

export function isMissingTopic(error: unknown): error is KafkaError {
  return codeOf(error) === "UNKNOWN_TOPIC_OR_PARTITION";
}

const NO_TOPIC = "there is no such topic. Create it, or correct `topic`";

/** In place of the protocol's own words, which name no fix. */
const REASONS: Record<string, string> = {
  UNKNOWN_TOPIC_OR_PARTITION: NO_TOPIC,
  UNKNOWN_TOPIC_ID: NO_TOPIC,
  TOPIC_AUTHORIZATION_FAILED: "this user may not use the topic. Grant that in Kafka's ACLs",
  GROUP_AUTHORIZATION_FAILED: "this user may not read as that group. Grant that in Kafka's ACLs, or set `group`",
  CLUSTER_AUTHORIZATION_FAILED: "this user lacks IdempotentWrite on the cluster. Grant that in Kafka's ACLs",
  INCONSISTENT_GROUP_PROTOCOL: "another program reads as that group. Stop it, or set another `group`",
  INVALID_SESSION_TIMEOUT:
    "`session_timeout` must lie between the brokers' group.min.session.timeout.ms and group.max.session.timeout.ms",
  MESSAGE_TOO_LARGE: "the message is larger than the topic's max.message.bytes. Raise that, or set `compression`",
  INVALID_RECORD: "the topic does not take this message. A compacted topic needs a `key`",
  INVALID_TIMESTAMP:
    "the message's time is outside the topic's message.timestamp.before.max.ms or after.max.ms. See `timestamp`",
  UNKNOWN_LEADER_EPOCH:
    "the broker is behind what was read before. If it was restored from a backup, set a new `group`",
  NOT_ENOUGH_REPLICAS: "fewer replicas are in sync than the topic's min.insync.replicas",
};

/** The protocol does not count these as worth a retry, though a broker that starts or stops gives them. */
const ALSO_TRANSIENT = ["UNKNOWN_SERVER_ERROR", "BROKER_NOT_AVAILABLE", "INVALID_REPLICATION_FACTOR"];

/** `action` completes "Kafka can't", as "read orders/3" does. */
export function refusal(error: number | string, action: string): KafkaError {
  const code = typeof error === "string" ? error : protocolErrorsCodesById[error] ?? `error ${error}`;
  const { message = "it gives no reason", canRetry = true } = protocolErrors[code] ?? {};
  const reason = REASONS[code] ?? message.replace(/\.$/, "");
  return new KafkaError(`Kafka can't ${action} (${code}): ${reason}`, canRetry || ALSO_TRANSIENT.includes(code), code);
}

export const TOKEN_REFUSED = "the token was refused";

type Cause = Error & { code?: string; apiId?: string; errors?: Cause[]; response?: { mechanisms?: string[] } };

/** The client wraps the error that tells most in several others. */
function causesOf(error: unknown): Cause[] {
  if (!(error instanceof Error)) return [];
  return [error, ...[error.cause, ...(error as Cause).errors ?? []].flatMap(causesOf)];
}

const NETWORK_REASONS: Record<string, string> = {
  ECONNREFUSED: "nothing listens there",
  ENOTFOUND: "the host is not known",
  EAI_AGAIN: "the host is not known",
};

/** Says why a connection could not be made or has ended. `hasAnswered` if it has carried a request before. */
export function connectionError(error: unknown, place: string, options: Connecting, hasAnswered: boolean): KafkaError {
  const causes = causesOf(error), root = causes.at(-1), said = messageOf(root ?? error).replace(/\.$/, "");
  const failure = (reason: string, isTransient = false) =>
    new KafkaError(`can't connect to Kafka at ${place}: ${reason}`, isTransient);
  const offered = causes.find(({ response }) => response?.mechanisms)?.response?.mechanisms;
  if (offered?.length) return failure(`set \`auth.mechanism\` to one of ${offered.join(", ").toLowerCase()}`);
  if (offered) return failure("this listener takes no login. Remove `auth`, or use the port of one that does");
  if (root instanceof RecordError) return failure(`there is no OAuth token: ${said}`, root.class !== "data");
  if (causes.some(({ apiId, message }) => apiId === "SASL_AUTHENTICATION_FAILED" || message === TOKEN_REFUSED)) {
    return failure("the login was refused. Check the options under `auth`");
  }
  if (/requires TLS/.test(said)) return failure("it speaks TLS. Set `tls: true`");
  const known = NETWORK_REASONS[root?.code ?? ""];
  if (known) return failure(known, true);
  if (/certificate|altnames|issuer/i.test(said)) {
    const advice = /alert/i.test(said) ? "Check `tls.cert` and `tls.key`" : "Check `tls.ca` and the broker's name";
    return failure(`${said}. ${advice}`);
  }
  if (/timed out/.test(said)) return failure("it does not answer", true);
  if (hasAnswered) return new KafkaError(`the connection to Kafka at ${place} broke: ${said}`, true);
  // A broker hangs up without a word on a client that does not speak as its listener expects, and also as it stops.
  const doubts = [options.tls ? "speaks TLS" : "needs `tls`", ...options.auth ? [] : ["needs `auth`"]];
  return failure(`it hung up (${said}). Check whether this listener ${doubts.join(", or ")}`, true);
}
