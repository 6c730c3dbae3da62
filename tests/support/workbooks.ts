// Workbooks whose XML a test spells out, so that it does not depend on Sohara's own writer.
import { zipOf } from "../../src/formats/zip/writer.ts";

export const XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

const RELATED = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

export function zip(parts) {
  const entries = Object.entries(parts).map(([name, text]) => ({ name, chunks: [new TextEncoder().encode(text)] }));
  return new Response(ReadableStream.from(zipOf(entries))).bytes();
}

const relationships = (targets) =>
  `<Relationships>${
    targets.map(([type, to], n) => `<Relationship Id="r${n}" Type="${RELATED}/${type}" Target="${to}"/>`).join("")
  }</Relationships>`;

/** A cell is a value, or `{xml}` with all behind its address. */
function cellXml(cell, address) {
  if (cell === null) return "";
  const text = () => cell.replace(/[&<\r]/g, (each) => `&#${each.charCodeAt(0)};`);
  const rest = cell.xml ??
    (typeof cell === "string"
      ? `t="inlineStr"><is><t>${text()}</t></is>`
      : `t="${typeof cell === "number" ? "n" : "b"}"><v>${+cell}</v>`);
  return `<c r="${address}" ${rest}</c>`;
}

export const raw = (xml) => ({ xml });

/** A number in the format that has this index in `formats`. */
export const styled = (index, number) => raw(`s="${index + 1}"><v>${number}</v>`);

export function rowsXml(rows) {
  return rows.map((cells, row) =>
    `<row r="${row + 1}">${
      cells.map((cell, n) => cellXml(cell, String.fromCharCode(65 + n) + (row + 1))).join("")
    }</row>`
  ).join("");
}

/** A sheet is a list of rows, or its whole XML. A format is the id of a built-in one, or a code. */
export function workbook(sheets, { strings = [], formats = [], hidden = [], properties = "", parts } = {}) {
  const named = Object.entries(Array.isArray(sheets) || typeof sheets === "string" ? { Data: sheets } : sheets);
  const idOf = (format, n) => typeof format === "number" ? format : 200 + n;
  const code = (format, n) =>
    typeof format === "number" ? "" : `<numFmt numFmtId="${200 + n}" formatCode='${format}'/>`;
  const listed = named.map(([name], n) =>
    `<sheet name="${name}" x:id="r${n}" ${hidden.includes(name) ? 'state="hidden"' : ""}/>`
  );
  return zip({
    "_rels/.rels": relationships([["officeDocument", "xl/book.xml"]]),
    "xl/book.xml": `<workbook><workbookPr ${properties}/><sheets>${listed.join("")}</sheets></workbook>`,
    "xl/_rels/book.xml.rels": relationships([
      ...named.map((_, n) => ["worksheet", `/xl/S${n}.xml`]),
      ["sharedStrings", "strings.xml"],
      ["styles", "../styles.xml"],
    ]),
    "xl/strings.xml": `<sst>${strings.map((xml) => `<si>${xml}</si>`).join("")}</sst>`,
    "styles.xml": `<styleSheet><numFmts>${formats.map(code).join("")}</numFmts>` +
      `<cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>` +
      `<cellXfs><xf/>${
        formats.map((format, n) => `<xf numFmtId="${idOf(format, n)}"/>`).join("")
      }</cellXfs></styleSheet>`,
    ...Object.fromEntries(named.map(([, rows], n) => [
      `xl/s${n}.xml`,
      Array.isArray(rows)
        ? `<worksheet><dimension ref="A1"/><sheetData>${rowsXml(rows)}</sheetData></worksheet>`
        : rows,
    ])),
    ...parts,
  });
}
