import type { CsvColumn } from "../csv/typing.ts";
import type { ReadOptions } from "../options.ts";

/** What the head of an input showed of a field. It is plain JSON. */
export interface FieldType {
  /** Tells it from the others in its parent, as the format sees fit. */
  id: string;
  key: string;
  column: CsvColumn;
  /** It is a list even where it comes once. */
  isList?: boolean;
  /** It is an object even where it has only text. */
  isObject?: boolean;
  members?: FieldType[];
}

/** A field at one path, in one chunk. */
export class Field {
  readonly members: Map<string, Field> = new Map();
  readonly keys: Set<string> = new Set();
  /** Its number in its tree, once it has had a node. */
  number = -1;
  /** How many nodes it has, the last of them, and the parent of that. */
  count = 0;
  lastNode = -1;
  lastParent = -1;
  /** What it has done in this chunk. */
  repeats = false;
  nests = false;

  constructor(readonly type: FieldType) {
    for (const member of type.members ?? []) this.add(member);
  }

  add(type: FieldType): Field {
    const field = new Field(type);
    this.members.set(type.id, field);
    this.keys.add(type.key);
    return field;
  }

  /** The path of a member, as options name it. */
  pathOf(key: string): string {
    return this.type.column.name ? `${this.type.column.name}.${key}` : key;
  }
}

/** The type of records before any has been seen. */
export const NO_FIELDS: FieldType = { id: "", key: "", column: { name: "", type: "string" } };

/** A field that the head did not have. Each of its cells is typed by itself, unless an option says how. */
export function newColumn(name: string, { types, infer, date_order, decimal }: ReadOptions): CsvColumn {
  const type = types?.get(name), notation = decimal === "," ? "comma" : undefined;
  if (type) return { name, type, isDeclared: true, notation: type === "date" ? date_order ?? "date" : notation };
  return infer === false ? { name, type: "string" } : { name, type: "unknown", dateOrder: date_order, notation };
}
