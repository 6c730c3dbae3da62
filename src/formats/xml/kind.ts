import { bareName } from "../../util/suggest.ts";

/** All the elements at one path. */
export class Kind {
  readonly children = new Map<string, Kind>();
  count = 0;
  /** How many attributes and texts they have. */
  attributes = 0;
  texts = 0;
  repeats = false;
  /** They have a field that names them, such as `id`. */
  hasKey = false;
  /** The `count` of its parent when it last came. */
  lastParent = -1;

  constructor(readonly name: string, readonly parent?: Kind) {}

  get path(): string[] {
    return this.parent ? [...this.parent.path, this.name] : [""];
  }

  get hasFields(): boolean {
    return this.children.size > 0 || this.attributes > 0;
  }

  /** With those of the elements inside. */
  get values(): number {
    return this.children.values().reduce((sum, child) => sum + child.values, this.attributes + this.texts);
  }

  /** Adds the elements at the same path in another document. */
  add(other: Kind): this {
    this.count += other.count;
    this.attributes += other.attributes;
    this.texts += other.texts;
    this.repeats ||= other.repeats;
    this.hasKey ||= other.hasKey;
    for (const [name, child] of other.children) {
      this.children.getOrInsertComputed(name, () => new Kind(name, this)).add(child);
    }
    return this;
  }

  /** The outermost element with values that `other` lacks. */
  firstBeyond(other: Kind): Kind | undefined {
    for (const [name, child] of this.children) {
      const beyond = other.children.has(name) ? child.firstBeyond(other.children.get(name)!) : child;
      if (beyond && beyond.values > 0) return beyond;
    }
  }

  noteField(name: string): void {
    const key = bareName(name), own = bareName(this.name);
    this.hasKey ||= key === "id" || (key.startsWith(own) && /^(id|no|nr|number)$/.test(key.slice(own.length)));
  }
}
