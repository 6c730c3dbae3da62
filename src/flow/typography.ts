// Detects characters that get into a flow when it is pasted from a web page, a chat or a word processor. YAML treats
// them as ordinary text, so they would silently change a name or a value.

const FALSE_SPACE = String.raw`[\u00a0\u2000-\u200b\u202f\u2060\u3000\ufeff]`;
/** Matches an unusual space where YAML would give a plain one a meaning. Between words it is just part of the text. */
const MISPLACED_SPACE = new RegExp(
  String.raw`(?<=^ *(?:- *)?|:)${FALSE_SPACE}|${FALSE_SPACE}(?=$|:|#)`,
  "m",
);

/** What is wrong with text that stands in a flow without quotes, and where in it. */
export function pastingFault(text: string): { message: string; index: number } | undefined {
  const space = MISPLACED_SPACE.exec(text);
  if (space) {
    const code = space[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
    const message = `this is U+${code}, which YAML does not take for a space. Delete it, or type a plain space`;
    return { message, index: space.index };
  }
  if (/^[“„‘][^“”]*[”“’]$/.test(text)) {
    const message = "YAML takes curly quotes as part of the text. Use straight ones, around these if they are meant";
    return { message, index: 0 };
  }
}
