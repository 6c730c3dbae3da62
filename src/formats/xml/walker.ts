// The tokenizer finds the tags, and forgives anything. This checks that they nest and are well formed.
import { QuoteType, Tokenizer, type TokenizerCallbacks } from "htmlparser2";
import { decodeLeniently } from "../../bytes/bytes.ts";
import { show } from "../../data/json_write.ts";
import { RecordError } from "../../util/errors.ts";
import { KnownNames } from "../fields/names.ts";
import { asLatin1 } from "../fields/latin1.ts";
import { type BadSpan, type Chunk, SPACE } from "../format.ts";
import { Name, Scope } from "./names.ts";

/** The elements that are open, with the namespaces that each declares. It is plain JSON. */
export type OpenElements = [name: string, declarations: [prefix: string, uri: string][]][];

const MOST_DEPTH = 200, MOST_NAMESPACES = 1000;
const NAME = /^[\p{L}_:][\p{L}\p{N}\p{M}_:.·-]*$/u;
const GREATER = 0x3e;

class Stop {}

/** Walks over one chunk. All offsets are the chunk's. */
export abstract class Walker implements TokenizerCallbacks {
  readonly open: Name[] = [];
  /** The scope outside all elements, and then that inside each open one. */
  readonly scopes: Scope[] = [new Scope()];
  /** Nothing behind it has been walked over. */
  fatal?: BadSpan;
  /** One character for each byte, from the start of the buffer. */
  protected readonly text: string;
  protected readonly bytes: Uint8Array;
  /** Of the tag that `enter` is called for: its start, and its attributes with two offsets for each value. */
  protected tagStart = 0;
  protected attributeCount = 0;
  protected readonly attributes: Name[] = [];
  protected readonly values: number[] = [];
  readonly #base: number;
  readonly #byRaw = new Map<string, Name>();
  readonly #names: KnownNames<Name>;
  #tag!: Name;
  #scope!: Scope;
  #namespaces = 0;

  constructor(readonly chunk: Chunk, open: OpenElements) {
    this.bytes = chunk.bytes;
    this.text = asLatin1(chunk.bytes, chunk.end);
    this.#base = chunk.start;
    this.#names = new KnownNames(chunk.bytes, (raw) => this.#nameOf(raw));
    for (const [raw, declarations] of open) {
      this.open.push(this.#nameOf(raw));
      this.scopes.push(declarations.reduce((scope, [prefix, uri]) => scope.with(prefix, uri), this.scopes.at(-1)!));
    }
  }

  /** The element is the last of `open` for both. `end` lies behind the tag. */
  protected abstract enter(name: Name, scope: Scope, end: number): void;
  protected abstract leave(end: number): void;
  protected abstract characters(start: number, end: number, isCdata: boolean): void;

  walk(): this {
    try {
      new Tokenizer({ xmlMode: true, decodeEntities: false }, this).write(this.text.slice(this.#base));
    } catch (error) {
      if (!(error instanceof Stop)) throw error;
    }
    return this;
  }

  /** The first so many of those that are open. */
  openElements(count: number): OpenElements {
    const { open, scopes } = this;
    return open.slice(0, count).map(({ raw }, depth) => [raw, scopes[depth + 1].declarationsSince(scopes[depth])]);
  }

  protected stop(start: number, message: string): never {
    this.fatal = { start, end: Math.min(start + 80, this.chunk.end), error: new RecordError(message) };
    throw new Stop();
  }

  protected isBlank(start: number, end: number): boolean {
    while (start < end && this.bytes[start] <= SPACE) start++;
    return start === end;
  }

  #nameOf(raw: string): Name {
    return this.#byRaw.getOrInsertComputed(raw, () => {
      if (NAME.test(raw)) return new Name(raw);
      const fix = raw.includes("\ufffd") ? "set `encoding` to the one it was saved in" : 'in text, write "<" as &lt;';
      return this.stop(this.tagStart, `invalid XML: ${show(raw)} is no name; ${fix}`);
    });
  }

  onopentagname(start: number, end: number): void {
    this.tagStart = this.#base + start - 1;
    this.#tag = this.#names.at(this.#base + start, this.#base + end);
    this.#scope = this.scopes[this.open.length];
    this.attributeCount = this.#namespaces = 0;
  }

  onattribname(start: number, end: number): void {
    this.attributes[this.attributeCount] = this.#names.at(this.#base + start, this.#base + end);
  }

  onattribdata(start: number, end: number): void {
    this.values[2 * this.attributeCount] = this.#base + start;
    this.values[2 * this.attributeCount + 1] = this.#base + end;
  }

  onattribend(quote: QuoteType): void {
    const index = this.attributeCount, { declares, raw } = this.attributes[index];
    if (quote !== QuoteType.Double && quote !== QuoteType.Single) {
      this.stop(this.tagStart, `invalid XML: the attribute ${show(raw)} of <${this.#tag.raw}> has no value in quotes`);
    }
    if (declares === undefined) return void this.attributeCount++;
    if (++this.#namespaces > MOST_NAMESPACES) {
      this.stop(this.tagStart, `<${this.#tag.raw}> declares over ${MOST_NAMESPACES} namespaces, which is the limit`);
    }
    const uri = decodeLeniently(this.bytes, this.values[2 * index], this.values[2 * index + 1]);
    this.#scope = this.#scope.with(declares, uri);
  }

  onopentagend(at: number): void {
    if (this.open.push(this.#tag) > MOST_DEPTH) {
      this.stop(this.tagStart, `the elements nest over ${MOST_DEPTH} deep, which is the limit`);
    }
    this.scopes[this.open.length] = this.#scope;
    this.enter(this.#tag, this.#scope, this.#base + at + 1);
  }

  onselfclosingtag(at: number): void {
    this.onopentagend(at);
    this.leave(this.#base + at + 1);
    this.open.pop();
  }

  onclosetag(nameStart: number, nameEnd: number): void {
    const { open, bytes } = this, start = this.tagStart = this.#base + nameStart - 2;
    let end = this.#base + nameEnd;
    const expected = open[open.length - 1], isExpected = expected && this.#spells(start + 2, end, expected.bytes);
    while (end < this.chunk.end && bytes[end] <= SPACE) end++;
    if (end === this.chunk.end) return;
    if (!isExpected) {
      const raw = decodeLeniently(bytes, start + 2, Math.min(this.#base + nameEnd, start + 80));
      const problem = expected ? `<${expected.raw}> is still open` : "no element is open";
      this.stop(start, `invalid XML: </${raw}> stands where ${problem}`);
    }
    if (bytes[end] !== GREATER) this.stop(start, `invalid XML: </${expected.raw} lacks its ">"`);
    this.leave(end + 1);
    open.pop();
  }

  #spells(start: number, end: number, name: Uint8Array): boolean {
    if (end - start !== name.length) return false;
    for (let at = 0; at < name.length; at++) if (this.bytes[start + at] !== name[at]) return false;
    return true;
  }

  ontext(start: number, end: number): void {
    this.#characters(this.#base + start, this.#base + end, false);
  }

  oncdata(start: number, end: number, closing: number): void {
    this.#characters(this.#base + start, this.#base + end - closing, true);
  }

  #characters(start: number, end: number, isCdata: boolean): void {
    if (this.open.length > 0) return this.characters(start, end, isCdata);
    while (start < end && this.bytes[start] <= SPACE) start++;
    if (start < end) this.stop(start, "invalid XML: text stands outside all elements");
  }

  ondeclaration(start: number): void {
    if (this.open.length > 0) this.stop(this.#base + start - 2, 'invalid XML: "<!" begins no comment and no CDATA');
  }

  oncomment(): void {}
  onprocessinginstruction(): void {}
  onattribentity(): void {}
  ontextentity(): void {}
  onend(): void {}
}
