// GeoParquet says in the footer's `geo` entry which columns are geometries. Its first version has no other annotation.

import type { Footer } from "./metadata.ts";
import type { Field, Geometry } from "./types.ts";

const KEY = "geo";

/** The same fields, with what the footer says of those that are geometries. An entry that can't be read says nothing. */
export function withGeometries<F extends Field>(fields: F[], { entries }: Footer): F[] {
  let geo: { version: string; columns?: Record<string, Geometry["column"] | undefined> } | undefined;
  try {
    geo = JSON.parse(entries?.find(({ key }) => key === KEY)?.value ?? "null");
  } catch {
    return fields;
  }
  return fields.map((field) => {
    const given = geo?.columns?.[field.name];
    if (field.type.is !== "leaf" || given?.encoding !== "WKB") return field;
    // The rest describes the rows, of which a copy may have others.
    const { encoding, crs, edges, epoch, algorithm } = given;
    const column = { encoding, geometry_types: [], crs, edges, epoch, algorithm };
    return { ...field, type: { ...field.type, geometry: { version: geo!.version, column } } };
  });
}

/** The footer's entries for a file with these fields. */
export function entriesFor(fields: Field[]): Footer["entries"] {
  const found = fields.flatMap(({ name, type }) =>
    type.is === "leaf" && type.geometry ? [{ name, ...type.geometry }] : []
  );
  if (found.length === 0) return undefined;
  const columns = Object.fromEntries(found.map(({ name, column }) => [name, column]));
  return [{ key: KEY, value: JSON.stringify({ version: found[0].version, primary_column: found[0].name, columns }) }];
}
