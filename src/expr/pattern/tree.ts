// Reads a regular expression just far enough to tell its choices and groups. V8 has already accepted it.

/** One bit for each ASCII character, and the next for all others together. */
export type CharacterSet = bigint;
const NON_ASCII: CharacterSet = 1n << 128n, EVERYTHING: CharacterSet = (NON_ASCII << 1n) - 1n;

/**
 * `first` holds the characters that a match of the term can begin with, and `longest` is the most that it can take.
 * `group` is the number of a choice that captures.
 */
export type Term =
  & { first: CharacterSet; mayBeEmpty: boolean; longest: number }
  & (
    | { is: "character" | "start" | "end" | "assertion" | "backreference" }
    | { is: "sequence"; terms: Term[] }
    | { is: "choice"; terms: Term[]; group?: number }
    | { is: "lookaround"; body: Term }
    | { is: "repeat"; body: Term; min: number; max: number; isLazy: boolean }
  );

const GROUP = /\((?:\?(?:<?[=!]|<[^>]*>|[ims-]*:))?/y;
const REPEAT = /(?:([*+?])|\{(\d+)(,(\d*))?\})(\?)?/y;
const BACKREFERENCE = /\\(?:[1-9]\d*|k<[^>]*>)/y;
const CHARACTER = /\[(?:[^\\\]]|\\.)*\]|\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|c[a-zA-Z]|0[0-7]{0,2}|[^c])|./sy;
const UNICODE_CHARACTER = /\\[pPu]\{[^}]*\}|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|[^\0-\uffff]/uy;
const MAY_MATCH_NON_ASCII = /^\.|^\[\^|\\[sSWDpPux0-7]|[^\0-\x7f]/;
const ASCII = String.fromCharCode(...Array(128).keys());
const EMPTY = { first: 0n, mayBeEmpty: true, longest: 0 };

export function treeOf({ source, flags }: RegExp): Term {
  // A group such as `(?i:…)` may change a flag, so all characters are taken in their widest sense.
  if (/\(\?[ims-]+:/.test(source)) flags = flags.includes("u") ? "imsu" : "ims";
  const sets = new Map<string, CharacterSet>();
  let at = 0, groupCount = 0;

  function take(token: RegExp): RegExpExecArray | null {
    token.lastIndex = at;
    const match = token.exec(source);
    if (match) at = token.lastIndex;
    return match;
  }

  function alternatives(isBackward: boolean, group?: number): Term {
    const terms: Term[] = [];
    do {
      const parts: Term[] = [];
      while (at < source.length && source[at] !== "|" && source[at] !== ")") parts.push(repeated(atom(isBackward)));
      terms.push(sequence(isBackward ? parts.reverse() : parts));
    } while (source[at++] === "|");
    return {
      is: "choice",
      group,
      terms,
      first: terms.reduce((set, { first }) => set | first, 0n),
      mayBeEmpty: terms.some(({ mayBeEmpty }) => mayBeEmpty),
      longest: terms.reduce((most, { longest }) => Math.max(most, longest), 0),
    };
  }

  function atom(isBackward: boolean): Term {
    const [opening] = take(GROUP) ?? [];
    if (opening && !/[=!]$/.test(opening)) {
      return alternatives(isBackward, opening.endsWith(":") ? undefined : ++groupCount);
    }
    if (opening) return { is: "lookaround", body: alternatives(opening.includes("<")), ...EMPTY };
    const [assertion] = take(/[$^]|\\[bB]/y) ?? [];
    if (assertion?.length === 1 && !flags.includes("m")) return { is: assertion === "^" ? "start" : "end", ...EMPTY };
    if (assertion) return { is: "assertion", ...EMPTY };
    if (take(BACKREFERENCE)) return { is: "backreference", first: EVERYTHING, mayBeEmpty: true, longest: Infinity };
    const [spelling] = (flags.includes("u") && take(UNICODE_CHARACTER)) || take(CHARACTER)!;
    const first = sets.getOrInsertComputed(spelling, () => setOf(spelling, flags));
    return { is: "character", first, mayBeEmpty: false, longest: 1 };
  }

  function repeated(body: Term): Term {
    const match = take(REPEAT);
    if (!match) return body;
    const [, sign, least, comma, most, lazy] = match;
    const min = sign ? Number(sign === "+") : Number(least);
    const max = sign === "?" ? 1 : sign || (comma && !most) ? Infinity : Number(most ?? least);
    const { first } = body, mayBeEmpty = body.mayBeEmpty || min === 0, longest = body.longest * max || 0;
    return { is: "repeat", body, min, max, isLazy: lazy !== undefined, first, mayBeEmpty, longest };
  }

  return alternatives(false);
}

function sequence(terms: Term[]): Term {
  return {
    is: "sequence",
    terms,
    first: terms.reduceRight((after, term) => firstOf(term, after), 0n),
    mayBeEmpty: terms.every(({ mayBeEmpty }) => mayBeEmpty),
    longest: terms.reduce((sum, { longest }) => sum + longest, 0),
  };
}

/** The characters that can come next at the start of a term, given those that can come `after` it. */
export function firstOf({ first, mayBeEmpty }: Term, after: CharacterSet): CharacterSet {
  return mayBeEmpty ? first | after : first;
}

/** It may hold too much, but never too little. */
function setOf(spelling: string, flags: string): CharacterSet {
  let set = MAY_MATCH_NON_ASCII.test(spelling) ? NON_ASCII : 0n;
  // Before a `c` that names no control character, a backslash is itself.
  const pattern = new RegExp(spelling === "\\" ? "\\\\" : spelling, `${flags}g`);
  for (const { index } of ASCII.matchAll(pattern)) set |= 1n << BigInt(index);
  return set;
}
