/** Input whose names never repeat must not fill the memory with shapes. */
const MAX_INTERNED = 2048;
/** So few are searched sooner than they are indexed. */
const FEW_NAMES = 128;
const UNLISTED = -1;

/** Knows the names of many shapes by number, for input in which each record may have its own. */
export interface ShapeCatalogue {
  namesOf(number: number): readonly string[];
  has(number: number, name: string): boolean;
  /** By added name, the catalogues that have been made from this one. */
  extended?: Map<string, ShapeCatalogue>;
}

/** The names of a record's fields, in order. Equal shapes are usually, but not always, the same object. */
export class Shape {
  /** The shape of a record that is not an object. */
  static readonly BARE: Shape = new Shape([]);
  static #interned = new Map<string, Shape>();

  #names?: readonly string[];
  /** Of a rare shape, which is shared with nothing and keeps no index. */
  readonly #catalogue?: ShapeCatalogue;
  readonly #number: number;
  #positions?: Map<string, number>;
  #extended?: Map<string, Shape>;

  private constructor(names?: readonly string[], catalogue?: ShapeCatalogue, number = UNLISTED) {
    this.#names = names;
    this.#catalogue = catalogue;
    this.#number = number;
  }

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

  /** For names that will hardly come again in this order. They are listed only if someone asks. */
  static rare(catalogue: ShapeCatalogue, number: number): Shape {
    return new Shape(undefined, catalogue, number);
  }

  get names(): readonly string[] {
    return this.#names ??= this.#catalogue!.namesOf(this.#number);
  }

  indexOf(name: string): number {
    if (this.#catalogue && this.names.length <= FEW_NAMES) return this.names.indexOf(name);
    this.#positions ??= new Map(this.names.map((each, index) => [each, index]));
    return this.#positions.get(name) ?? -1;
  }

  has(name: string): boolean {
    return this.#number === UNLISTED ? this.indexOf(name) >= 0 : this.#catalogue!.has(this.#number, name);
  }

  /** This shape with `name` at the end, unless it has it already. */
  with(name: string): Shape {
    if (this === Shape.BARE || this.has(name)) return this;
    if (this.#number !== UNLISTED) return Shape.rare(catalogueWith(this.#catalogue!, name), this.#number);
    if (this.#catalogue) return this.#alike(this.names.concat(name));
    let shape = (this.#extended ??= new Map()).get(name);
    if (!shape) this.#extended.set(name, shape = Shape.of([...this.names, name]));
    return shape;
  }

  without(name: string): Shape {
    return this.has(name) ? this.#alike(this.names.filter((each) => each !== name)) : this;
  }

  /** This shape with `to` in the place of `from`. */
  renamed(from: string, to: string): Shape {
    if (!this.has(from) || from === to) return this;
    return this.#alike(this.without(to).names.map((name) => name === from ? to : name));
  }

  #alike(names: readonly string[]): Shape {
    return this.#catalogue ? new Shape(names, this.#catalogue) : Shape.of(names);
  }
}

/** The same shapes with `added` at the end. */
function catalogueWith(catalogue: ShapeCatalogue, added: string): ShapeCatalogue {
  return (catalogue.extended ??= new Map<string, ShapeCatalogue>()).getOrInsertComputed(added, () => ({
    namesOf: (number) => catalogue.namesOf(number).concat(added),
    has: (number, name) => name === added || catalogue.has(number, name),
  }));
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
/** Indexing a list takes as long as searching it this often. */
const FEW_SEARCHES = 32;
const searches = new WeakMap<readonly Shape[], { count: number; names?: Set<string> }>();

/** Whether any of the shapes has the name. There may be a shape and a name for each row, so a long list is indexed. */
export function someHas(shapes: readonly Shape[], name: string): boolean {
  for (let i = 0; i < shapes.length && i < FEW_SHAPES; i++) if (shapes[i].has(name)) return true;
  if (shapes.length <= FEW_SHAPES) return false;
  const search = searches.getOrInsert(shapes, { count: 0 });
  if (++search.count <= FEW_SEARCHES) return shapes.some((shape) => shape.has(name));
  return (search.names ??= new Set(shapes.flatMap(({ names }) => names))).has(name);
}
