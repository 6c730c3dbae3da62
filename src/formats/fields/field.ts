import { show } from "../../data/json_write.ts";
import { SoharaError } from "../../util/errors.ts";
import { didYouMean, looseName } from "../../util/suggest.ts";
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
  /** The head had it, and so has settled those two. */
  isSettled?: boolean;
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
  const type = types?.get(name) ?? types?.entries().find(([given]) => isNameOf(given, name))?.[1];
  const notation = decimal === "," ? "comma" : undefined;
  if (type) return { name, type, isDeclared: true, notation: type === "date" ? date_order ?? "date" : notation };
  return infer === false ? { name, type: "string" } : { name, type: "unknown", dateOrder: date_order, notation };
}

/** As in CSV, letter case does not count. The type of an object is that of its text. */
function isNameOf(given: string, path: string): boolean {
  return [path, `${path}.text`].some((name) => looseName(name) === looseName(given));
}

/** The fields inside one, at any depth. */
export function typesIn({ members = [] }: FieldType): FieldType[] {
  return members.flatMap((member) => [member, ...typesIn(member)]);
}

/** Records need not have every field, so a name in the options is refused only if it resembles one that they do have. */
export function refuseMisspelt(
  type: FieldType,
  { types, lists, objects, allColumns = [], isMessage }: ReadOptions,
): void {
  if (isMessage) return;
  const paths = [...typesIn(type).map(({ column }) => column), ...allColumns].map(({ name }) => name!);
  for (const [option, names = []] of Object.entries({ types: types && [...types.keys()], lists, objects })) {
    const isMeant = (name: string, path: string) =>
      isNameOf(name, path) || (option !== "types" && path.endsWith(`.${name}`));
    for (const name of names.filter((name) => !paths.some((path) => isMeant(name, path)))) {
      const hint = didYouMean(name, paths.filter((path) => !names.some((other) => isMeant(other, path))));
      if (hint) {
        throw new SoharaError(
          `\`${option}\` names the field ${show(name)}, which the first records do not have.${hint}`,
        );
      }
    }
  }
}
