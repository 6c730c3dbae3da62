import { parseDuration } from "./duration.ts";
import { SoharaError } from "./errors.ts";

/** So many in so many milliseconds. */
export interface Rate {
  count: number;
  span: number;
}

const UNIT_WORDS = /(?<=^|\d) ?(?:(s)ec(?:ond)?|(m)in(?:ute)?|(h)(?:ou)?r|(d)ay|(w)eek)s?$/;

/** Reads `10/s`, `100 per minute` or `5/30s`, and throws a `SoharaError` for other text. */
export function parseRate(text: string): Rate {
  const [, given, per = ""] = /^\s*(\d+(?:\.\d+)?)\s*(?:\/|per )\s*(.+?)\s*$/.exec(text.toLowerCase()) ?? [];
  const unit = per.replace(UNIT_WORDS, "$1$2$3$4$5");
  const count = Number(given), span = parseDuration(unit) ?? parseDuration(`1${unit}`) ?? NaN;
  if (span / count > 0 && span / count < Infinity) return { count, span };
  throw new SoharaError(
    `${JSON.stringify(text)} is not a rate; write a count above 0 and a span, as in 100/m or 5/30s`,
  );
}
