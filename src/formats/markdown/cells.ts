/**
 * What would end a cell or begin markup, HTML or a formula. An underscore inside a word does neither, and spaces at the
 * edges would be dropped.
 */
const SPECIAL = /[\\|`*[\]<>~$]|&(?=#?\w+;)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|\r\n?|\p{Cc}|^ | $/gu;
const MAY_BE_SPECIAL = /[\\|`*[\]<>~$&_\p{Cc}]|^ | $/u;

/** Every flavour of Markdown takes these, but not all take a backslash before them. */
const REFERENCES: Record<string, string> = { "<": "&lt;", ">": "&gt;", "&": "&amp;" };

/** The cell that shows just this text. */
export function escaped(text: string): string {
  if (!MAY_BE_SPECIAL.test(text)) return text;
  return text.replace(SPECIAL, (special) => {
    if (special[0] === "\r" || special === "\n") return "<br>";
    return REFERENCES[special] ?? (/[\p{Cc} ]/u.test(special) ? `&#${special.charCodeAt(0)};` : `\\${special}`);
  });
}

/** The texts in a row that `escaped` has made. */
export function textsIn(row: string): string[] {
  const named = new Map(Object.entries(REFERENCES).map(([character, reference]) => [reference, character]));
  return Array.from(row.trim().slice(1).matchAll(/((?:[^\\|]|\\.)*)\|/g), ([, cell]) =>
    cell.trim().replace(
      /\\(.)|&#(\d{1,3});|&\w+;|<br>/g,
      (markup, sign, code) =>
        sign ?? (code ? String.fromCharCode(code) : markup === "<br>" ? "\n" : named.get(markup) ?? markup),
    ));
}
