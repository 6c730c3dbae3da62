/** Input whose names never repeat must not fill the memory with shapes. */
const MAX_INTERNED = 2048;

/** The names of a record's fields, in order. Equal shapes are usually, but not always, the same object. */
export class Shape {
  /** The shape of a record that is not an object. */
  static readonly BARE: Shape = new Shape([]);
  static #interned = new Map<string, Shape>();

  #positions?: Map<string, number>;
  #extended?: Map<string, Shape>;

  private constructor(readonly names: readonly string[]) {}

  /** `names` holds no name twice. */
  static of(names: readonly string[]): Shape {
    const key = JSON.stringify(names);
    let shape = Shape.#interned.get(key);
    if (!shape) {
      if (Shape.#interned.size >= MAX_INTERNED) Shape.#interned.clear();
      Shape.#interned.set(key, shape = new Shape(names));
    }
    return shape;
  }

  indexOf(name: string): number {
    this.#positions ??= new Map(this.names.map((each, index) => [each, index]));
    return this.#positions.get(name) ?? -1;
  }

  has(name: string): boolean {
    return this.indexOf(name) >= 0;
  }

  /** This shape with `name` at the end, unless it has it already. */
  with(name: string): Shape {
    if (this === Shape.BARE || this.has(name)) return this;
    let shape = (this.#extended ??= new Map()).get(name);
    if (!shape) this.#extended.set(name, shape = Shape.of([...this.names, name]));
    return shape;
  }

  without(name: string): Shape {
    return this.has(name) ? Shape.of(this.names.filter((each) => each !== name)) : this;
  }

  /** This shape with `to` in the place of `from`. */
  renamed(from: string, to: string): Shape {
    if (!this.has(from) || from === to) return this;
    return Shape.of(this.without(to).names.map((name) => name === from ? to : name));
  }
}

/** Gives each distinct shape of a batch its index. */
export class ShapeList {
  readonly shapes: Shape[] = [];
  readonly #indexes = new Map<Shape, number>();

  indexOf(shape: Shape): number {
    let index = this.#indexes.get(shape);
    if (index === undefined) this.#indexes.set(shape, index = this.shapes.push(shape) - 1);
    return index;
  }
}

/** A common name is met within this many shapes. */
const FEW_SHAPES = 64;
const allNames = new WeakMap<readonly Shape[], Set<string>>();

/** Whether any of the shapes has the name. There may be a shape and a name for each row, so a long list is indexed. */
export function someHas(shapes: readonly Shape[], name: string): boolean {
  for (let i = 0; i < shapes.length && i < FEW_SHAPES; i++) if (shapes[i].has(name)) return true;
  if (shapes.length <= FEW_SHAPES) return false;
  return allNames.getOrInsertComputed(shapes, () => new Set(shapes.flatMap(({ names }) => names))).has(name);
}
