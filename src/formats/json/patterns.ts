import { PADDING, viewOf } from "../../core/bytes.ts";
import { Shape } from "../../core/shape.ts";

/** The members of one kind of record, as they are written. */
export class Layout {
  readonly shape: Shape;
  /** For each name of the shape, which member gives its value: of two with one name, the last. */
  readonly members: number[];
  /** The scan that last met this layout, and its index among that scan's layouts. */
  seenBy?: unknown;
  index = 0;

  /** Without `names` the record is no object. With `isCompact`, its bytes are what an encoder would write. */
  constructor(names: string[] | undefined, readonly isCompact: boolean) {
    const members = new Map(names?.map((name, member) => [name, member]));
    this.shape = names ? Shape.of([...members.keys()]) : Shape.BARE;
    this.members = [...members.values()];
    if (names && members.size < names.length) this.isCompact = false;
  }
}

// A node is five integers.
export const LITERAL = 0, LENGTH = 1, CHILD = 2, SIBLING = 3, LAYOUT = 4;
const NODE_SIZE = 5;
const MAX_NODES = 8192, MAX_LITERAL_BYTES = 256 * 1024;
/** Names that never repeat, such as ids, would make every record walk a long list. */
const MAX_SIBLINGS = 24;

/**
 * A tree of the bytes that have stood between values, such as `{"id":` and then `,"name":`. Records mostly repeat
 * their names, and comparing these literals a word at a time both checks the syntax and identifies the fields.
 * Node 0 is the root. A node whose literal closes the record has a layout.
 */
export class Patterns {
  readonly nodes: Int32Array = new Int32Array(MAX_NODES * NODE_SIZE);
  readonly literals: DataView = viewOf(new Uint8Array(MAX_LITERAL_BYTES + PADDING));
  readonly layouts: Layout[] = [];
  /** Some literal is not ASCII, so a record that matches may not be valid UTF-8. */
  hasNonAscii = false;
  readonly #bytes = new Uint8Array(this.literals.buffer);
  #nextNode = NODE_SIZE;
  #nextByte = 0;

  /** Adds a record's literals as far as there is room. `bounds` has the start and end of each. */
  learn(bytes: Uint8Array, bounds: number[], layout: Layout): void {
    let node = 0;
    for (let i = 0; i < bounds.length; i += 2) {
      node = this.#child(node, bytes.subarray(bounds[i], bounds[i + 1]));
      if (node === 0) return;
    }
    this.nodes[node + LAYOUT] ||= this.layouts.push(layout);
  }

  #child(parent: number, literal: Uint8Array): number {
    const { nodes } = this;
    let link = parent + CHILD, siblings = 0;
    for (; nodes[link] !== 0; link = nodes[link] + SIBLING, siblings++) {
      const start = nodes[nodes[link] + LITERAL];
      const isSame = nodes[nodes[link] + LENGTH] === literal.length &&
        literal.every((byte, i) => byte === this.#bytes[start + i]);
      if (isSame) return nodes[link];
    }
    const isFull = this.#nextNode === nodes.length || this.#nextByte + literal.length > MAX_LITERAL_BYTES;
    if (isFull || siblings >= MAX_SIBLINGS) return 0;
    const node = nodes[link] = this.#nextNode;
    nodes[node + LITERAL] = this.#nextByte;
    nodes[node + LENGTH] = literal.length;
    this.#bytes.set(literal, this.#nextByte);
    this.hasNonAscii ||= literal.some((byte) => byte > 0x7f);
    this.#nextNode += NODE_SIZE;
    this.#nextByte += literal.length;
    return node;
  }
}
