import type { Arena } from "../../bytes/arena.ts";
import { show } from "../../data/json_write.ts";
import { RecordError } from "../../util/errors.ts";
import { CellBytes } from "../fields/cells.ts";
import type { FieldType } from "../fields/field.ts";
import { FieldTree } from "../fields/tree.ts";
import { type BadSpan, type Chunk, SPACE } from "../format.ts";
import type { ReadOptions } from "../options.ts";
import { Members } from "./members.ts";
import { matches, Name, type Scope } from "./names.ts";
import type { Shapes } from "./pooled.ts";
import type { Declarations } from "./prolog.ts";
import { References, TooMuchExpansion } from "./references.ts";
import { Surroundings } from "./surroundings.ts";
import { TextPieces } from "./texts.ts";
import { type OpenElements, Walker } from "./walker.ts";

/** What says how the records of a document are found. */
export interface RecordRules {
  /** See `matches`. */
  path: string[];
  /** No option gave the path. */
  isFound: boolean;
  declarations: Declarations;
  shapes?: Shapes;
}

/** The flags of an open element. */
const HAS_CHILDREN = 1, HAS_TEXT = 2, IS_NIL = 4, KEEPS_SPACE = 8, HAS_ATTRIBUTES = 16;

/** Or a processing instruction, be it whole or not. */
const COMMENT = /<!--[^]*?(-->|$)|<\?[^]*?(\?>|$)/g;

/** Makes a tree of the records in one chunk. */
export class RecordScanner extends Walker {
  readonly tree: FieldTree;
  readonly members: Members;
  readonly surroundings?: Surroundings;
  /** Two offsets for each row. */
  readonly bounds: number[] = [];
  readonly bad: BadSpan[] = [];
  /** Behind the last whole record, or the last tag outside one. */
  end: number;
  /** What is open where the first record begins. */
  around?: OpenElements;
  readonly #texts: TextPieces;
  readonly #ownText = new Name("#text");
  /** How many elements are open inside the record's first tag, or 0 outside a record. */
  #depth = 0;
  #start = 0;
  #error?: RecordError;
  /** By depth, for the open elements of the record. */
  readonly #nodes: number[] = [];
  readonly #firstPieces: number[] = [];
  readonly #flags: number[] = [];

  constructor(
    chunk: Chunk,
    open: OpenElements,
    readonly rules: RecordRules,
    type: FieldType,
    options: ReadOptions,
    arena: Arena,
  ) {
    super(chunk, open);
    const cells = new CellBytes(chunk, options, arena);
    this.tree = new FieldTree(type, cells);
    this.members = new Members(options, rules.path.at(-1)!, rules.shapes);
    this.surroundings = rules.isFound ? new Surroundings(rules.path) : undefined;
    this.#texts = new TextPieces(cells, new References(rules.declarations, chunk.end - chunk.start));
    this.end = chunk.start;
  }

  /** What is open at `end`. */
  get openAtEnd(): OpenElements {
    return this.openElements(this.open.length - this.#depth);
  }

  override walk(): this {
    super.walk();
    this.tree.dropRecord();
    const { chunk, open } = this;
    while (this.end < chunk.end && this.bytes[this.end] <= SPACE) this.end++;
    if (this.fatal || !chunk.isLast) return this;
    const rest = this.text.slice(this.end).replace(COMMENT, (comment) => comment.endsWith(">") ? "" : "<").trim();
    if (open.length > 0 || rest.startsWith("<")) {
      const place = open.length > 0 ? `before </${open.at(-1)!.raw}>` : "inside a tag";
      const error = new RecordError(`invalid XML: the input ends ${place}; it may be cut short`);
      this.fatal = { start: this.end, end: Math.min(chunk.end, this.end + 80), error };
    } else this.end = chunk.end;
    return this;
  }

  protected enter(name: Name, scope: Scope, end: number): void {
    const { tree } = this, outer = this.#depth;
    let node;
    if (outer > 0) {
      const parent = this.#nodes[outer];
      node = tree.open(this.members.of(tree.fieldOf(parent), name, scope, false), parent);
      this.#flags[outer] |= HAS_CHILDREN;
    } else if (matches(this.rules.path, this.open)) {
      this.around ??= this.openElements(this.open.length - 1);
      node = tree.beginRecord();
      this.#start = this.tagStart;
      this.#texts.count = 0;
      this.#error = undefined;
    } else return this.#enterOutside(scope, end);
    const depth = ++this.#depth;
    this.#nodes[depth] = node;
    this.#firstPieces[depth] = this.#texts.count;
    this.#flags[depth] = outer > 0 ? this.#flags[outer] & KEEPS_SPACE : 0;
    for (let index = 0; index < this.attributeCount; index++) this.#attribute(index, node, scope);
  }

  protected leave(end: number): void {
    const depth = this.#depth, { tree } = this, texts = this.#texts;
    if (depth === 0) return void (this.end = end);
    const node = this.#nodes[depth], flags = this.#flags[depth];
    const hasText = (flags & HAS_TEXT) !== 0 || (flags & (HAS_CHILDREN | IS_NIL)) === 0;
    try {
      // Text that has elements in it, as a title with a word in italics does, includes theirs.
      texts.join(hasText ? this.#firstPieces[depth] : texts.count, (flags & KEEPS_SPACE) !== 0);
    } catch (error) {
      this.#fail(error);
    }
    if (depth > 1) this.#checkShape(node, (flags & (HAS_CHILDREN | HAS_ATTRIBUTES)) !== 0);
    if (--this.#depth > 0) return tree.close(node, texts.start, texts.end - +(!hasText && (flags & IS_NIL) !== 0));

    if (flags & HAS_TEXT) {
      tree.close(
        tree.open(this.members.of(tree.root, this.#ownText, this.scopes[0], false), node),
        texts.start,
        texts.end,
      );
    }
    if (this.#error) {
      tree.dropRecord();
      this.bad.push({ start: this.#start, end, error: this.#error });
    } else {
      tree.endRecord();
      this.bounds.push(this.#start, end);
    }
    this.end = end;
  }

  protected characters(start: number, end: number, isCdata: boolean): void {
    if (this.#depth === 0) return;
    this.#texts.add(start, end, isCdata);
    if (!this.isBlank(start, end)) this.#flags[this.#depth] |= HAS_TEXT;
  }

  /** Earlier records have been passed on with the shape that the head showed, so one with another shape fails. */
  #checkShape(node: number, hasFields: boolean): void {
    const field = this.tree.fieldOf(node), { isList, isObject, isSettled, column } = field.type;
    // A field that was empty in the head has shown no shape.
    if (!isSettled || this.#error || (!isObject && column.type === "unknown")) return;
    const isLateList = !isList && field.repeats && this.tree.isRepeat(node);
    if (!isLateList && (isObject || !hasFields)) return;
    const [does, kind] = isLateList ? ["repeats", "list"] : ["has attributes or elements", "object"];
    this.#error = new RecordError(
      `${show(column.name!)} ${does} here, unlike in the first records. ` +
        `To give it one shape in all records, set \`${kind}s: [${column.name}]\``,
    );
  }

  #enterOutside(scope: Scope, end: number): void {
    const attributes = this.attributes.slice(0, this.attributeCount).filter((name) => !name.isSchemaHint(scope));
    const other = this.surroundings?.enter(this.open, attributes, this.tagStart), record = this.rules.path.at(-1);
    if (other) {
      this.stop(this.tagStart, `<${other}> repeats, as <${record}> did; set \`record\` to the one that is wanted`);
    }
    this.end = end;
  }

  #attribute(index: number, node: number, scope: Scope): void {
    const { tree } = this, texts = this.#texts;
    const name = this.attributes[index], start = this.values[2 * index], end = this.values[2 * index + 1];
    if (name.prefix !== "" && this.#isInstruction(name, scope, this.text.slice(start, end))) return;
    try {
      texts.attribute(start, end);
    } catch (error) {
      this.#fail(error);
    }
    this.#flags[this.#depth] |= HAS_ATTRIBUTES;
    tree.close(tree.open(this.members.of(tree.fieldOf(node), name, scope, true), node), texts.start, texts.end);
  }

  /** Whether an attribute only says how its element is read. A type of the document's own is data. */
  #isInstruction(name: Name, scope: Scope, value: string): boolean {
    if (name.raw === "xml:space") this.#flags[this.#depth] |= value === "preserve" ? KEEPS_SPACE : 0;
    else if (!name.isSchemaHint(scope)) return false;
    else if (name.local === "nil") this.#flags[this.#depth] |= value === "true" || value === "1" ? IS_NIL : 0;
    else if (name.local === "type") return scope.uriOf(value.split(":", 1)[0]).endsWith("/XMLSchema");
    return true;
  }

  #fail(error: unknown): void {
    if (error instanceof TooMuchExpansion) this.stop(this.#start, `the document is refused, as ${error.message}`);
    if (!(error instanceof RecordError)) throw error;
    this.#error ??= error;
  }
}
