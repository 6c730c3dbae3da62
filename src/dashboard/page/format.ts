import { formatDuration } from "../../util/duration.ts";

const WHOLE = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

export const whole = (number: number): string => WHOLE.format(number);
export const compact = (number: number): string => COMPACT.format(number);
export const clock = (time: string | number | Date): string => CLOCK.format(new Date(time));
export const dateAndTime = (time: string): string => DATE.format(new Date(time));

export function counted(number: number, noun: string): string {
  return `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function duration(milliseconds: number): string {
  if (milliseconds < 1) return `${Number((milliseconds * 1000).toPrecision(2))}µs`;
  return milliseconds < 10
    ? `${Number(milliseconds.toFixed(1))}ms`
    : formatDuration(milliseconds).replace(/([a-z])(\d)/, "$1 $2");
}

/** `5m ago`, or `in 2d 3h`. */
export function relative(time: string, now: number): string {
  const seconds = Math.round((Date.parse(time) - now) / 1000);
  if (seconds === 0) return "now";
  const size = Math.abs(seconds), text = duration((size < 60 ? size : size - size % 60) * 1000);
  return seconds < 0 ? `${text} ago` : `in ${text}`;
}

/** The server's messages begin in lower case, to follow `error:`. */
export function sentence(message: string): string {
  return message.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
}
