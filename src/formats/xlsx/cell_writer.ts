// Writes the XML of a cell from behind its address. Each function gives how many characters wide the cell is shown.
import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import { isDigit } from "../../data/json_read.ts";
import { compareNumbers, numberFromJson } from "../../data/number.ts";
import type { Spelt } from "../../data/time/calendar.ts";
import { RecordError } from "../../util/errors.ts";
import { SPACE } from "../format.ts";
import { serialOf } from "./serials.ts";
import { MOST_PLACES, Style } from "./styles.ts";

/** Some bytes of a padded buffer. */
export interface Span {
  bytes: Uint8Array;
  view: DataView;
  start: number;
  end: number;
}

const MAX_CHARACTERS = 32_767;
/** Excel shows no more digits than this, and drops the others once the cell is edited. */
const MAX_DIGITS = 15;
/** Without a format, Excel fits a number into so many characters. */
const GENERAL_WIDTH = 11;

const MINUS = 0x2d, POINT = 0x2e, ZERO = 0x30, AMPERSAND = 0x26, OPEN = 0x3c, CLOSE = 0x3e, UNDERSCORE = 0x5f, X = 0x78;

/** Bytes that are written often, which are copied and not encoded each time. */
function constant(text: string): (out: ByteWriter) => void {
  const source = new ByteWriter();
  source.text(text);
  return (out) => out.copyText(source.view, 0, source.at);
}

const styled = (rest: string) =>
  Array.from(
    { length: Style.WHOLE + MOST_PLACES + 1 },
    (_, style) => constant(style ? `" s="${style}"${rest}` : `"${rest}`),
  );
const OPEN_NUMBER = styled("><v>"), CLOSE_NUMBER = constant("</v></c>");
const OPEN_TEXT = styled(' t="inlineStr"><is><t'), CLOSE_TEXT = constant("</t></is></c>");

/** A spreadsheet would take what begins so for a formula or a number, if it were typed in. */
const MISTAKABLE = Uint8Array.from({ length: 256 }, (_, byte) => +/[=+\-@'\d]/.test(String.fromCharCode(byte)));

/** A text cell has no formula, whatever it says. */
export function writeText(
  span: Span,
  out: ByteWriter,
  style = MISTAKABLE[span.bytes[span.start]] * Style.LITERAL,
): number {
  const { bytes, view, start, end } = span;
  let isPlain = bytes[start] !== SPACE && bytes[end - 1] !== SPACE && end - start <= MAX_CHARACTERS, width = 0;
  for (let at = start; at < end && isPlain; at++) {
    const byte = bytes[at];
    // The letters of Europe and the Near East take two bytes, and are as wide as any other.
    if (byte >= 0x80) isPlain = byte < 0xe0;
    else if (byte === UNDERSCORE) isPlain = bytes[at + 1] !== X;
    else isPlain = byte >= SPACE && byte !== AMPERSAND && byte !== OPEN && byte !== CLOSE;
    if (byte >> 6 !== 2) width++;
  }
  OPEN_TEXT[style](out);
  if (isPlain) {
    out.byte(CLOSE);
    out.copyText(view, start, end);
  } else width = writeAnyText(decodeText(bytes, start, end), out);
  CLOSE_TEXT(out);
  return width;
}

export function checkLength(text: string): void {
  if (text.length <= MAX_CHARACTERS) return;
  const limit = MAX_CHARACTERS.toLocaleString("en");
  throw new RecordError(`it has more than the ${limit} characters that a cell holds; shorten it with \`substr\``);
}

function writeAnyText(text: string, out: ByteWriter): number {
  checkLength(text);
  out.text(` xml:space="preserve">${escaped(text)}`);
  return widthOf(text);
}

/** No column is wider, so no more of a text is measured. */
export const MAX_WIDTH = 60;

/** A wide character takes two places. */
function widthOf(text: string): number {
  const start = text.slice(0, MAX_WIDTH);
  return start.length + (start.match(/[\u1100-\u115f\u2e80-\ud7a3\uf900-\ufaff\uff01-\uff60]/g)?.length ?? 0);
}

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;" };

/** Text for XML. What that can't hold is spelt as `unescaped` in xml.ts reads it. */
export function escaped(text: string): string {
  return text.replace(
    // deno-lint-ignore no-control-regex
    /[&<>"\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[\da-fA-F]{4})/g,
    (each) => ENTITIES[each] ?? `_x${each.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}_`,
  );
}

/** The span has a number as JSON spells it. One that Excel would round becomes text. */
export function writeNumber(span: Span, out: ByteWriter): number {
  const { bytes, view, start, end } = span, first = bytes[start] === MINUS ? start + 1 : start;
  let point = first;
  while (point < end && isDigit(bytes[point])) point++;
  let last = point < end && bytes[point] === POINT ? point + 1 : point;
  while (last < end && isDigit(bytes[last])) last++;
  const places = Math.max(last - point - 1, 0), digits = point - first;
  const mayRound = last < end || digits + places > MAX_DIGITS;
  if (digits > MAX_DIGITS || (mayRound && !isDouble(decodeText(bytes, start, end)))) return writeText(span, out);
  // A format keeps a long number from being shown as 1.2E+11, and the zeros of 1.50 in sight.
  const needsFormat = last === end && places <= MOST_PLACES &&
    (end - start > GENERAL_WIDTH || (places > 0 && bytes[end - 1] === ZERO));
  OPEN_NUMBER[needsFormat ? Style.WHOLE + places : 0](out);
  out.copyText(view, start, end);
  CLOSE_NUMBER(out);
  return needsFormat ? end - start : Math.min(end - start, GENERAL_WIDTH);
}

/** Whether a cell gives the number back with all its digits. Excel has none beyond these powers of ten. */
function isDouble(text: string): boolean {
  const double = Number(text), size = Math.abs(double);
  if (size >= 1e308 || (size > 0 && size < 1e-307)) return false;
  return String(double) === text || compareNumbers(numberFromJson(text), numberFromJson(String(double))) === 0;
}

export function writeBoolean(isTrue: boolean, out: ByteWriter): number {
  out.text(isTrue ? '" t="b"><v>1</v></c>' : '" t="b"><v>0</v></c>');
  return "FALSE".length;
}

/** It writes nothing and gives 0 if a cell can't hold the time. A cell has no zone, so the only one it can show is UTC. */
export function writeTime(time: Spelt, out: ByteWriter): number {
  const serial = time.offset ? undefined : serialOf(time), hasFraction = +(time.nanos > 0), isUtc = time.offset === 0;
  if (serial === undefined) return 0;
  writeSerial(serial, time.isDay ? Style.DATE : (isUtc ? Style.UTC : Style.DATETIME) + hasFraction, out);
  return time.isDay ? "2026-03-04".length : "2026-03-04 10:00:00".length + 4 * (hasFraction + +isUtc);
}

/** `seconds` count from midnight. */
export function writeTimeOfDay(seconds: number, out: ByteWriter): number {
  writeSerial(seconds / 86_400, Style.TIME, out);
  return "10:00:00".length;
}

function writeSerial(serial: number, style: number, out: ByteWriter): void {
  OPEN_NUMBER[style](out);
  out.number(serial);
  CLOSE_NUMBER(out);
}
