// JSON that rounds no number. Node.js 20 has neither `JSON.rawJSON` nor a reviver's source text, so long numbers pass
// through the native functions as marked strings. Most messages have none, and take the native functions alone.

const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
/** A number that may be long, or the like of one inside a string. */
const CANDIDATE = /[:,[]\s*(-?\d[\d.]{15,}(?:[eE][+-]?\d+)?|-?\d[\d.]*[eE][+-]?\d+)/g;
const QUOTE_OR_NUMBER = /"|-?\d[\d.eE+-]*/g;
/** No data can guess it. */
const MARK = crypto.randomUUID();
const MARKED = new RegExp(`"${MARK}([^"]*)"`, "g");

let isWriting = false, hasMarked = false;

/** A decimal that a `number` would round. It is written back with all its digits, and counts as a `number` in sums. */
export class LongNumber {
  constructor(readonly text: string) {
    if (!NUMBER.test(text)) throw new TypeError(`${JSON.stringify(text)} is no JSON number`);
  }

  valueOf(): number {
    return Number(this.text);
  }

  toString(): string {
    return this.text;
  }

  toJSON(): string {
    hasMarked = true;
    return isWriting ? MARK + this.text : this.text;
  }
}

/** A whole number beyond 2^53 becomes a `bigint`, and any other that a `number` would round a `LongNumber`. */
export function parse(json: string): unknown {
  for (const [, number] of json.matchAll(CANDIDATE)) {
    if (isLong(number)) return JSON.parse(withMarks(json), (_, value) => unmarked(value));
  }
  return JSON.parse(json);
}

/** It throws for what `JSON.stringify` would turn into `null` or `{}`. A field that is `undefined` is left out. */
export function stringify(value: unknown): string {
  [isWriting, hasMarked] = [true, false];
  try {
    const json = marked(value), loss = lossIn(value);
    if (loss) {
      throw new TypeError(`${loss.path.replace(/^\./, "") || "the value"} is ${loss.what}, which JSON can't hold`);
    }
    return hasMarked ? json.replace(MARKED, "$1") : json;
  } finally {
    isWriting = false;
  }
}

/** The first part that JSON has no form for. The value must have no cycle. */
function lossIn(value: unknown): { path: string; what: string } | undefined {
  if (typeof value === "number") return Number.isFinite(value) ? undefined : { path: "", what: String(value) };
  if (value === undefined) return { path: "", what: "undefined" };
  if (typeof value === "function" || typeof value === "symbol") return { path: "", what: `a ${typeof value}` };
  if (typeof value !== "object" || value === null) return undefined;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      const loss = lossIn(value[index]);
      if (loss) return { ...loss, path: `[${index}]${loss.path}` };
    }
    return undefined;
  }
  const fields = value as Record<string, unknown>;
  if (value instanceof Date && Number.isNaN(value.getTime())) return { path: "", what: "an invalid Date" };
  if (typeof fields.toJSON === "function") return undefined;
  if (fields.constructor !== Object) {
    const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
    if (kind !== "Object") return { path: "", what: `of the type ${kind}` };
  }
  for (const name in fields) {
    const field = fields[name];
    if (typeof field !== "number" && typeof field !== "object") continue;
    const loss = lossIn(field);
    if (loss) return { ...loss, path: `.${name}${loss.path}` };
  }
}

function marked(value: unknown): string {
  try {
    // A program may have given `bigint` a `toJSON`, which would turn ours into strings.
    if (!("toJSON" in BigInt.prototype)) return JSON.stringify(value);
  } catch {
    // There is a `bigint`, or else the same error is thrown below.
  }
  return JSON.stringify(value, function (key, item) {
    return typeof this[key] === "bigint" ? new LongNumber(String(this[key])).toJSON() : item;
  });
}

function isLong(text: string): boolean {
  const number = Number(text);
  if (isWhole(text)) return !Number.isSafeInteger(number);
  return !Number.isFinite(number) || digitsOf(text) !== digitsOf(String(number));
}

const isWhole = (text: string) => !/[.eE]/.test(text);

/** The significant digits. */
function digitsOf(text: string): string {
  const digits = text.replace(/[eE].*|[-.]/g, "").replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return digits.slice(0, end);
}

function withMarks(json: string): string {
  let result = "", copied = 0;
  QUOTE_OR_NUMBER.lastIndex = 0;
  for (let match; (match = QUOTE_OR_NUMBER.exec(json));) {
    const { 0: token, index } = match;
    if (token === '"') {
      let at = index + 1;
      while (at < json.length && json[at] !== '"') at += json[at] === "\\" ? 2 : 1;
      QUOTE_OR_NUMBER.lastIndex = at + 1;
    } else if ((token.length > 15 || /[eE]/.test(token)) && isLong(token)) {
      result += `${json.slice(copied, index)}"${MARK}${token}"`;
      copied = index + token.length;
    }
  }
  return result + json.slice(copied);
}

function unmarked(value: unknown): unknown {
  if (typeof value !== "string" || !value.startsWith(MARK)) return value;
  const text = value.slice(MARK.length);
  return isWhole(text) ? BigInt(text) : new LongNumber(text);
}
