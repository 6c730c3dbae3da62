import { memoized } from "../../util/memo.ts";
import { MONTHS, WEEKDAYS } from "./calendar.ts";
import { offsetAtEnd } from "./iso.ts";

/**
 * In Dutch, French, German, Italian, Portuguese, Spanish and the Scandinavian languages. `Intl` knows them too, but takes
 * longer to load than a small run does.
 */
const OTHER_MONTHS = [
  "januari janvier januar jänner gennaio janeiro enero",
  "februari février februar febbraio fevereiro febrero",
  "maart mrt marts mars märz mrz marzo março",
  "april avril aprile abril",
  "mei mai maj maggio maio mayo",
  "juni juin giugno junho junio",
  "juli juillet luglio julho julio",
  "augustus augusti août agosto",
  "septembre settembre setembro septiembre",
  "oktober octobre ottobre outubro octubre",
  "novembre novembro noviembre",
  "décembre desember dezember dicembre dezembro diciembre",
].map((names) => names.split(" "));

/** The month that a name or its first three or more letters can only mean, or 0. English is tried first. */
export const monthNamed: (word: string) => number = memoized((word) => {
  const among = (months: string[][]) => {
    const fits = months.map((names) => names.some((name) => name.startsWith(word.toLowerCase())));
    return word.length >= 3 && fits.indexOf(true) === fits.lastIndexOf(true) ? fits.indexOf(true) + 1 : 0;
  };
  return among(MONTHS.map((name) => [name.toLowerCase()])) || among(OTHER_MONTHS);
});

/** In the same languages, from Monday to Sunday. */
const OTHER_WEEKDAYS = [
  "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag",
  "lundi mardi mercredi jeudi vendredi samedi dimanche",
  "montag dienstag mittwoch donnerstag freitag samstag sonntag",
  "lunedì martedì mercoledì giovedì venerdì sabato domenica",
  "segunda terça quarta quinta sexta sábado domingo",
  "lunes martes miércoles jueves viernes sábado domingo",
  "måndag mandag tisdag tirsdag onsdag torsdag fredag lördag lørdag söndag søndag",
].flatMap((names) => names.split(" "));

/** Whether a word is the name of a weekday, or its first two or more letters. */
export const namesWeekday: (word: string) => boolean = memoized((word) =>
  word.length >= 2 &&
  [...WEEKDAYS, ...OTHER_WEEKDAYS].some((name) => name.toLowerCase().startsWith(word.toLowerCase()))
);

function openingOf(a: number, b: number, c: number): number {
  return (a | b << 8 | c << 16) | 0x202020;
}

const OPENINGS = new Set(
  [...MONTHS, ...WEEKDAYS, ...OTHER_WEEKDAYS, ...OTHER_MONTHS.flat()].map((name) =>
    openingOf(name.charCodeAt(0), name.charCodeAt(1), name.charCodeAt(2))
  ),
);

/** Whether the three bytes at `at` may begin the name of a month or a weekday. Any letter outside ASCII may. */
export function mayNameTime(bytes: Uint8Array, at: number): boolean {
  const opening = openingOf(bytes[at], bytes[at + 1], bytes[at + 2]);
  return (opening & 0x808080) !== 0 || OPENINGS.has(opening);
}

/** Hours east of UTC, for the names that RFC 2822 defines and a few more with only one meaning. */
// deno-fmt-ignore
const NAMED_OFFSETS = new Map(Object.entries({
  Z: 0, UT: 0, UTC: 0, GMT: 0, EST: -5, EDT: -4, CST: -6, CDT: -5, MST: -7, MDT: -6, PST: -8, PDT: -7,
  CET: 1, CEST: 2, EET: 2, EEST: 3, JST: 9,
}));

/** The source of a pattern for `Z`, `EST`, `+01:00` and `GMT+1`. */
export const OFFSET = String.raw`(?:GMT|UTC)?[+-]\d\d?(?::?\d\d)?|${[...NAMED_OFFSETS.keys()].join("\\b|")}\b`;

/** The seconds east of UTC in a match of `OFFSET`, or NaN if it is out of range. */
export function offsetNamed(text: string): number {
  const hours = NAMED_OFFSETS.get(text.toUpperCase());
  if (hours !== undefined) return hours * 3600;
  return offsetAtEnd(text.replace(/^[a-z]+/i, "").replace(/^([+-])(\d(:?\d\d)?)$/, "$10$2"), 0) ?? NaN;
}

export function nanosOf(fraction: string): number {
  return Number(fraction.slice(0, 9).padEnd(9, "0"));
}

/** The hour of the day for one on a twelve-hour clock, or NaN. */
export function hourOfDay(hour: number, isAfternoon: boolean): number {
  if (hour > 12) return isAfternoon ? hour : NaN;
  return hour % 12 + (isAfternoon ? 12 : 0);
}
