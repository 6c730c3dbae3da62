// The words that the screen looks for, cut down to four bytes so that a cell is compared without being decoded.
import { ByteWriter } from "../../bytes/bytes.ts";
import { kernels } from "../../kernels/built/csv_screen.ts";
import { addressOf, fillInside, KernelArena } from "../../kernels/memory.ts";
import type { Layout } from "./layout.ts";
import { PAGES, REMARKS, STATISTICS, SURE_TOTALS, TOTALS } from "./vocabulary.ts";

const MOST_NAMES = 32, MOST_KEPT = 16;

const known = new Map<string, Uint8Array>();

/** The four sets of keys that the screen's kernels take. */
export function keysOf({ names, heading }: Layout): Uint8Array {
  if (known.size > MOST_KEPT) known.clear();
  return known.getOrInsertComputed([...names, ...heading].join(), () => makeKeys(names, heading));
}

function makeKeys(names: string[], heading: string[]): Uint8Array {
  const arena = new KernelArena(), keys = arena.bytes(kernels.keysBytes()), word = new ByteWriter(256, arena);
  /** Each leaves its text in `word`. */
  const openingOf = (text: string) => {
    word.at = 0;
    word.text(text);
    return kernels.keyAt(word.bytes.byteOffset, word.at);
  };
  const closingsOf = (
    text: string,
  ) => (openingOf(text), word.at < 4 ? [] : [kernels.keyAt(word.bytes.byteOffset + word.at - 4, 4)]);

  const totals = [...TOTALS, ...SURE_TOTALS].flatMap(casesOf);
  const openings = totals.flatMap((text) => text.length < 4 ? [text, `${text} `, `${text}:`] : [text]);
  // A file that was joined to another may have brought its byte order mark.
  openings.push("----", '\ufeff"', `\ufeff${names[0]}`);
  const sets = [
    openings.map(openingOf),
    totals.flatMap((text) => [` ${text}`, `${text}:`]).flatMap(closingsOf),
    // The length counts too, since values often begin as their column's name does.
    [...names.slice(0, MOST_NAMES), ...STATISTICS].filter(Boolean).flatMap(casesOf).map((name) =>
      openingOf(name) + word.at
    ),
    // Many values begin as a remark does, so these are only for rows that are misshapen.
    [...PAGES, ...REMARKS, ...heading].filter(Boolean).flatMap(casesOf).map((text) => openingOf(`${text} `)),
  ];
  fillInside(keys, 0);
  sets.forEach((set, index) =>
    kernels.defineSet(addressOf(keys), index, addressOf(arena.import(Int32Array.from(set))), set.length)
  );
  return keys;
}

/** A key ignores the case of ASCII letters only. */
function casesOf(word: string): string[] {
  return /^[ -~]*$/.test(word) ? [word] : [word, word.toUpperCase(), word[0].toUpperCase() + word.slice(1)];
}
