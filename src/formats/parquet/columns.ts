import { type Column, NULL_COLUMN } from "../../data/column.ts";
import { toText } from "../../data/json_write.ts";
import type { Value } from "../../data/value.ts";
import { Decimals, Floats, Integers } from "./number_columns.ts";
import { JsonTexts, Spelt, Texts } from "./text_columns.ts";
import { childrenOf, type Field, meaningOf, type Type } from "./types.ts";
import { bitAt, type Vector } from "./vector.ts";
import { VectorColumn } from "./vector_column.ts";

export function columnOf(type: Type, vector: Vector): VectorColumn {
  if (type.is === "struct") return new Structs(type, vector);
  if (type.is !== "leaf") return new Lists(type, vector);
  const meaning = meaningOf(type);
  if (meaning.kind === "bool") return new Booleans(type, vector);
  if (meaning.kind === "integer") return new Integers(type, vector, meaning.isSigned);
  if (meaning.kind === "float") return new Floats(type, vector);
  if (meaning.kind === "decimal") return new Decimals(type, vector, meaning.scale);
  if (meaning.kind === "text") return new Texts(type, vector);
  if (meaning.kind === "json") return new JsonTexts(type, vector);
  return new Spelt(type, vector);
}

class Booleans extends VectorColumn {
  protected present(row: number): Value {
    return bitAt(this.vector.values, row);
  }
}

abstract class Nested<T extends Type> extends VectorColumn<T> {
  protected readonly children: VectorColumn[] = childrenOf(this.type)
    .map((type, index) => columnOf(type, this.vector.children[index]));
}

/** A map is an object, whose names are the keys as text. */
class Lists extends Nested<Type> {
  protected present(row: number): Value {
    const items: Value[] = [];
    for (let item = this.startOf(row); item < this.startOf(row + 1); item++) items.push(this.children[0].value(item));
    if (this.type.is === "list") return items;
    return new Map(items.map((entry) => {
      const [key, value] = (entry as Map<string, Value>).values();
      return [toText(key), value];
    }));
  }
}

class Structs extends Nested<{ is: "struct"; fields: Field[] }> {
  protected present(row: number): Value {
    return new Map(this.type.fields.map(({ name }, index) => [name, this.children[index].value(row)]));
  }

  override child(name: string): Column {
    // A required member has a value even where its struct is null.
    if (this.vector.nullCount > 0) return super.child(name);
    return this.children[this.type.fields.findIndex((field) => field.name === name)] ?? NULL_COLUMN;
  }
}
