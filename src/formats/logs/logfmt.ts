// Lines of `key=value` pairs, in which a value may be in quotes and a key without one is true.
import { decodeLeniently } from "../../bytes/bytes.ts";
import { show } from "../../data/json_write.ts";
import type { CellBytes } from "../fields/cells.ts";
import { type Field, type FieldType, newColumn, NO_FIELDS, refuseMisspelt } from "../fields/field.ts";
import { FieldTree } from "../fields/tree.ts";
import { backingOf } from "../fields/tree_columns.ts";
import { KnownNames } from "../fields/names.ts";
import { QUOTE, type Scan, SPACE } from "../format.ts";
import { Cursor } from "./cursor.ts";
import { unescaped } from "./escapes.ts";
import type { Grammar, Parser } from "./grammar.ts";

const EQUALS = 0x3d;
/** Words without a value must look like names, or any sentence would fit. */
const FLAG = /^[\p{L}_][\p{L}\d_.-]*$/u;

export const logfmt: Grammar<FieldType> = {
  layOut: () => ({ layout: NO_FIELDS }),
  parser: (cells, type) => new LogfmtParser(cells, type),
};

class LogfmtParser implements Parser<FieldType> {
  readonly #tree: FieldTree;
  readonly #line: Cursor;
  readonly #keys: KnownNames<Field>;

  constructor(readonly cells: CellBytes, type: FieldType) {
    const { root } = this.#tree = new FieldTree(type, cells);
    this.#line = new Cursor(cells.chunk.bytes);
    this.#keys = new KnownNames(
      cells.chunk.bytes,
      (key) => root.members.get(key) ?? root.add({ id: key, key, column: newColumn(key, cells.options) }),
    );
  }

  parse(start: number, end: number): string | undefined {
    const problem = this.#pairs(this.#line.begin(start, end), this.#tree.beginRecord());
    if (problem) this.#tree.dropRecord();
    else this.#tree.endRecord();
    return problem && `the line is not logfmt, as ${problem}. For another layout, set a \`pattern\``;
  }

  learn(): { layout: FieldType; isTentative: boolean } {
    const { type, isTentative } = this.#tree.learn(false), { chunk, options } = this.cells;
    if (!chunk.isStalled) refuseMisspelt(type, options);
    return { layout: type, isTentative };
  }

  backing(): Scan["backing"] {
    return backingOf(this.#tree);
  }

  #pairs(line: Cursor, record: number): string | undefined {
    const { cells } = this, { bytes } = line, tree = this.#tree;
    let surplus = 0;
    for (line.skipBlanks(); line.at < line.end; line.skipBlanks()) {
      if (!line.word(EQUALS) || bytes[line.from] === QUOTE) return "a value has no key";
      if (!line.skip(EQUALS)) {
        const word = decodeLeniently(bytes, line.from, line.to);
        if (!FLAG.test(word)) return `${show(word)} is no key=value`;
        tree.close(tree.open(this.#keys.at(line.from, line.to), record), cells.add("true"), cells.end);
        surplus--;
        continue;
      }
      const field = this.#keys.at(line.from, line.to),
        node = tree.open(field, record),
        isQuoted = line.peek() === QUOTE;
      if (!isQuoted) line.word();
      else if (!line.quoted()) return `the quote behind ${show(field.type.key)} is never closed`;
      else if (line.peek() > SPACE) return `the value of ${show(field.type.key)} goes on after its closing quote`;
      if (isQuoted && line.hasEscapes) tree.close(node, cells.add(unescaped(bytes, line.from, line.to)), cells.end);
      else tree.close(node, line.from, line.to);
      surplus++;
    }
    return surplus < 0 ? "most of its words are no key=value" : undefined;
  }
}
