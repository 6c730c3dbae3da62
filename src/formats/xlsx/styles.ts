/** A number that ends in zeros shows up to so many places. */
export const MOST_PLACES = 10;

/** The styles of written cells. A server's spool holds these numbers, so the list may grow but never change. */
export const Style = {
  HEADER: 1,
  /** Text that stays text even when someone edits its cell. */
  LITERAL: 2,
  DATE: 3,
  TIME: 4,
  /** Each of these two is followed by its form with milliseconds. */
  DATETIME: 5,
  UTC: 7,
  /** Followed by those for 1 to `MOST_PLACES` places. */
  WHOLE: 9,
} as const;

const DATE = String.raw`yyyy\-mm\-dd`, DATETIME = String.raw`${DATE}\ hh:mm:ss`, UTC = "&quot; UTC&quot;";

/** From `Style.DATE` on. */
const CODES = [
  DATE,
  "hh:mm:ss",
  DATETIME,
  `${DATETIME}.000`,
  DATETIME + UTC,
  `${DATETIME}.000${UTC}`,
  ...Array.from({ length: MOST_PLACES + 1 }, (_, places) => (0).toFixed(places)),
];

/** Lower ids are those of Excel's own formats. */
const FIRST_ID = 164;

const font = (weight: string) => `<font>${weight}<sz val="11"/><name val="Calibri"/><family val="2"/></font>`;
const style = (attributes: string) => `<xf ${attributes} fillId="0" borderId="0" xfId="0"/>`;

/** What stands in the root of `styles.xml`. */
export const STYLES: string = [
  `<numFmts count="${CODES.length}">`,
  ...CODES.map((code, index) => `<numFmt numFmtId="${FIRST_ID + index}" formatCode="${code}"/>`),
  `</numFmts><fonts count="2">${font("")}${font("<b/>")}</fonts><fills count="2">`,
  '<fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>',
  '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>',
  '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>',
  `<cellXfs count="${Style.DATE + CODES.length}">`,
  style('numFmtId="0" fontId="0"'),
  style('numFmtId="0" fontId="1" applyFont="1" quotePrefix="1"'),
  style('numFmtId="0" fontId="0" quotePrefix="1"'),
  ...CODES.map((_, index) => style(`numFmtId="${FIRST_ID + index}" fontId="0" applyNumberFormat="1"`)),
  '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>',
].join("");
