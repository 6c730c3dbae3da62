// The XML around the cells of a workbook that Sohara writes.
import { escaped } from "./cell_writer.ts";
import { STYLES } from "./styles.ts";

const SCHEMAS = "http://schemas.openxmlformats.org", RELATIONSHIPS = `${SCHEMAS}/officeDocument/2006/relationships`;
const MEDIA = "application/vnd.openxmlformats-";
const DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';

/** The start of a part, up to the end of its root's tag. */
export function opening(root: string, namespace = "spreadsheetml/2006/main", attributes = ""): string {
  return `${DECLARATION}<${root} xmlns="${SCHEMAS}/${namespace}"${attributes}>`;
}

function part(root: string, children: string[], namespace?: string, attributes?: string): string {
  return `${opening(root, namespace, attributes)}${children.join("")}</${root}>`;
}

/** The paths are taken from `folder`. */
function relationships(folder: string, targets: [type: string, path: string][]): string {
  const children = targets.map(([type, path], index) =>
    `<Relationship Id="rId${index + 1}" Type="${RELATIONSHIPS}/${type}" Target="${path.slice(folder.length)}"/>`
  );
  return part("Relationships", children, "package/2006/relationships");
}

export function sheetPath(index: number): string {
  return `xl/worksheets/sheet${index + 1}.xml`;
}

export interface NamedSheet {
  name: string;
  /** What its template gave. */
  value: string;
}

export const WORKBOOK_PATH = "xl/workbook.xml";

/** A name that was cut or cleaned no longer tells its value, which `append` needs. A comment can't hold two dashes. */
function valueComment({ name, value }: NamedSheet, index: number): string {
  return value === name ? "" : `<!--${index} ${encodeURIComponent(JSON.stringify(value)).replaceAll("-", "%2D")}-->`;
}

/** By the index of their sheets, the values in the comments of a workbook's part. It throws if one is garbled. */
export function valuesIn(xml: string): Map<number, string> {
  const comments = xml.matchAll(/<!--(\d+) (%22[^-]*%22)-->/g);
  return new Map(comments.map(([, index, value]) => [Number(index), JSON.parse(decodeURIComponent(value))]));
}

/** By their paths, all parts but the sheets. */
export function partsAround(named: NamedSheet[]): Record<string, string> {
  const sheets = named.map((_, index): [string, string] => ["worksheet", sheetPath(index)]);
  const related: [string, string][] = [...sheets, ["styles", "xl/styles.xml"]];
  const types = [["sheet.main", WORKBOOK_PATH], ...related].map(([type, path]) =>
    `<Override PartName="/${path}" ContentType="${MEDIA}officedocument.spreadsheetml.${type}+xml"/>`
  );
  const listed = named.map((sheet, index) =>
    `<sheet name="${escaped(sheet.name)}" sheetId="${index + 1}" r:id="rId${index + 1}"/>${valueComment(sheet, index)}`
  );
  return {
    "[Content_Types].xml": part("Types", [
      `<Default Extension="rels" ContentType="${MEDIA}package.relationships+xml"/>`,
      '<Default Extension="xml" ContentType="application/xml"/>',
      ...types,
    ], "package/2006/content-types"),
    "_rels/.rels": relationships("", [["officeDocument", WORKBOOK_PATH]]),
    [WORKBOOK_PATH]: part(
      "workbook",
      ["<bookViews><workbookView/></bookViews><sheets>", ...listed, "</sheets>"],
      undefined,
      ` xmlns:r="${RELATIONSHIPS}"`,
    ),
    "xl/_rels/workbook.xml.rels": relationships("xl/", related),
    "xl/styles.xml": part("styleSheet", [STYLES]),
  };
}
