import type { RecordErrorOptions } from "../util/errors.ts";

const OUTAGES = [502, 503, 504];
/** With `Retry-After`, these say that a conflict, a lack of room or a lock will pass. */
const PASSING = [409, 413, 423];
/** Services spell the headers of a quota in these ways. Each goes on with `remaining` or `reset`. */
const QUOTA_HEADERS = ["x-ratelimit-", "x-rate-limit-", "ratelimit-"];
/** How GitHub and Google word a 403 that may have no header to tell it from a missing right. */
const LIMIT_WORDS = /secondary rate limit|rate ?limit ?exceeded/i;
/** What GitHub asks for in that case. */
const UNSTATED_WAIT = 60_000;
/** A reset is given in seconds from now, or in seconds or milliseconds since the epoch. Its size tells which. */
const EPOCH_SECONDS_FROM = 1e9, EPOCH_MILLISECONDS_FROM = 1e12;

export interface Verdict extends Required<Pick<RecordErrorOptions, "class" | "outage" | "affectsAll" | "retryAfter">> {
  isRateLimit: boolean;
}

/** What a status outside 2xx means. `start` is the start of the body. */
export function verdictOn({ status, headers }: Response, start: string, now: number): Verdict {
  // A time that the server names is measured against its own clock.
  const serverNow = Date.parse(headers.get("date") ?? "") || now;
  let retryAfter = retryAfterOf(headers, serverNow);
  if (status === 403 || status === 429) retryAfter ||= untilReset(headers, serverNow);
  if (status === 403 && LIMIT_WORDS.test(start)) retryAfter ||= UNSTATED_WAIT;
  const isRateLimit = status === 429 || (status === 403 && retryAfter > 0);
  const willPass = isRateLimit || status >= 500 || status === 408 || (retryAfter > 0 && PASSING.includes(status));
  return {
    class: willPass ? "io" : "data",
    outage: isRateLimit || OUTAGES.includes(status),
    affectsAll: isRateLimit || retryAfter > 0,
    retryAfter,
    isRateLimit,
  };
}

/** Whether this is how a service answers for a page past the last. The 400 is that of WordPress. */
export function isPastLastPage(status: number, start: string): boolean {
  return status === 404 || status === 416 || (status === 400 && start.includes("_invalid_page_number"));
}

/** In milliseconds, and at least 1 if the server asked at all. */
function retryAfterOf(headers: Headers, now: number): number {
  const value = headers.get("retry-after") ?? "";
  const wait = isNumber(value) ? Number(value) * 1000 : Date.parse(value) - now;
  return Number.isNaN(wait) ? 0 : Math.max(wait, 1);
}

/** The milliseconds until a quota that is used up starts again, or 0 if none is used up. */
function untilReset(headers: Headers, now: number): number {
  const prefix = QUOTA_HEADERS.find((each) => parseFloat(headers.get(`${each}remaining`) ?? "") === 0);
  if (!prefix) return 0;
  const value = headers.get(`${prefix}reset`) ?? "", number = Number(value);
  const reset = !isNumber(value)
    ? Date.parse(value)
    : number >= EPOCH_MILLISECONDS_FROM
    ? number
    : number * 1000 + (number >= EPOCH_SECONDS_FROM ? 0 : now);
  // A reset is rounded to seconds, so one that seems to be past may still be up to a second away.
  return Number.isNaN(reset) ? UNSTATED_WAIT : Math.max(reset - now, 1000);
}

function isNumber(value: string): boolean {
  return /^\d+(\.\d+)?$/.test(value);
}
