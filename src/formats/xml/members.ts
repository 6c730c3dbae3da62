// Which field an element or an attribute is. Its namespace counts, and its prefix shows only where a name is taken.
import { Field, type FieldType, newColumn, NO_FIELDS } from "../fields/field.ts";
import type { ReadOptions } from "../options.ts";
import { isListOf, type Name, type Scope } from "./names.ts";
import type { Shapes } from "./pooled.ts";

export class Members {
  /** Some name has been wanted twice in one element. */
  hasClashes = false;
  readonly #sources = new Map<Field, { name: Name; isAttribute: boolean }>();

  /** `recordName` is that of the element which the root stands for. `shapes` are those that other documents show. */
  constructor(readonly options: ReadOptions, readonly recordName: string, readonly shapes?: Shapes) {}

  of(parent: Field, name: Name, scope: Scope, isAttribute: boolean): Field {
    const { last } = name;
    if (last?.parent === parent && last.scope === scope && last.isAttribute === isAttribute) return last.field;
    const uri = isAttribute && !name.prefix ? "" : scope.uriOf(name.prefix);
    const id = `${isAttribute ? "@" : ""}${name.local} ${uri}`;
    const field = parent.members.get(id) ?? this.#add(parent, id, name, isAttribute);
    name.last = { parent, scope, isAttribute, field };
    return field;
  }

  /** The fields of a tree that began with none, named as if elements without a prefix had come first. */
  renamed(root: Field): FieldType {
    const rank = (field: Field) => {
      const { name, isAttribute } = this.#sources.get(field)!;
      return name.raw.startsWith("#") ? 4 : 2 * +!!name.prefix + +isAttribute;
    };
    const copy = (from: Field, to: Field): FieldType => {
      const members = [...from.members.values()].sort((a, b) => rank(a) - rank(b)).map((member) => {
        const { name, isAttribute } = this.#sources.get(member)!;
        return copy(member, this.#add(to, member.type.id, name, isAttribute));
      });
      return { ...to.type, members };
    };
    return copy(root, new Field(NO_FIELDS));
  }

  #add(parent: Field, id: string, name: Name, isAttribute: boolean): Field {
    const plain = name.local.replace("#", ""), marked = isAttribute && !name.prefix ? `@${name.raw}` : name.raw;
    let key = parent.keys.has(plain) ? marked : plain;
    // Counting up by ones would take quadratic time where each record has a namespace of its own.
    for (let use = 2; parent.keys.has(key); use = Math.max(use + 1, parent.keys.size + 1)) key = `${marked}_${use}`;
    this.hasClashes ||= key !== plain;
    const path = parent.pathOf(key), { options, shapes } = this;
    const isAmong = (kind: keyof Shapes) =>
      options[kind]?.includes(path) || options[kind]?.includes(key) || shapes?.[kind].includes(path);
    const isList = isAmong("lists") ||
      (!isAttribute && isListOf(parent.type.key || this.recordName, plain));
    const field = parent.add({ id, key, column: newColumn(path, options), isList, isObject: isAmong("objects") });
    this.#sources.set(field, { name, isAttribute });
    return field;
  }
}
