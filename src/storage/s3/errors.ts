import { RecordError, SoharaError } from "../../util/errors.ts";
import type { XmlElement } from "./xml.ts";

/** What S3's documentation says to try again, besides a status of 408, 429 or 5xx. They can come with 200 or 400. */
const PASSING = [
  "BadDigest",
  "IncompleteBody",
  "InternalError",
  "OperationAborted",
  "RequestLimitExceeded",
  "RequestTimeout",
  "ServiceUnavailable",
  "SlowDown",
  "Throttling",
  "ThrottlingException",
  "XAmzContentChecksumMismatch",
];
/** These have a status of 5xx, and no wait mends them. */
const LASTING = ["NotImplemented", "XMinioStorageFull"];

/** The answer to one try, if that is an error. Its class tells `Retries` whether to try again. */
export class ErrorReply extends RecordError {
  readonly code: string;

  constructor(readonly response: Response, readonly details: XmlElement | undefined, said: string, retryAfter: number) {
    const { status } = response, code = details?.get("Code") ?? "";
    const willPass = PASSING.includes(code) ||
      !LASTING.includes(code) && (status >= 500 || [200, 408, 429].includes(status));
    super(`the store answered ${said}`, { class: willPass ? "io" : "data", retryAfter });
    this.code = code;
  }
}

/** A request that has failed for good. */
export class S3Error extends SoharaError {
  /** S3's name for it, such as `NoSuchKey`. It is empty if the store gave none. */
  readonly code: string;
  readonly status?: number;
  /** The store is down or busy, so other requests will fail too. */
  readonly willPass: boolean;

  constructor(message: string, cause: unknown) {
    super(message);
    this.code = cause instanceof ErrorReply ? cause.code : "";
    this.status = cause instanceof ErrorReply ? cause.response.status : undefined;
    this.willPass = cause instanceof RecordError && cause.class !== "data";
  }
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof S3Error && codes.includes(error.code);
}

/** The object is not the one that a condition named. */
export function isConflict(error: unknown): boolean {
  return hasCode(error, "ConditionalRequestConflict", "NoSuchKey") || error instanceof S3Error && error.status === 412;
}

/** Whether a try that failed like this may have been carried out. One that found no connection was not. */
export function mayHaveActed(error: unknown): boolean {
  if (error instanceof ErrorReply) return error.class !== "data" && ![429, 503].includes(error.response.status);
  return error instanceof RecordError && !error.outage;
}

/** `source` names where the credentials are from, if there are any. */
export function adviceOn({ code, response: { status } }: ErrorReply, source: string | undefined): string {
  if (code === "NoSuchBucket") return "; check its name and the endpoint, or make the bucket first";
  if (code === "InvalidObjectState") return "; restore the object from its archive first";
  if (status >= 300 && status < 400) return "; check AWS_ENDPOINT_URL and AWS_REGION";
  if (status !== 401 && status !== 403 && !/Token/.test(code)) return "";
  if (source) return `; check the credentials from ${source}${code === "AccessDenied" ? ", and their rights" : ""}`;
  return "; no credentials were found, so set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, " +
    "or AWS_EC2_METADATA_DISABLED=false for the machine's role";
}
