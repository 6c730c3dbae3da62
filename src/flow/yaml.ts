import { isAlias, isMap, isScalar, isSeq, parseDocument } from "yaml";
import type { ParsedNode, Scalar as YamlScalar, YAMLError, YAMLMap } from "yaml";
import { displayPath, reasonOf } from "../util/paths.ts";
import { MAX_DEPTH, MAX_FLOW_BYTES } from "../util/limits.ts";
import { spelledNumber } from "../data/number.ts";
import { MAX_STEPS, TOO_MANY_STEPS } from "./keys.ts";
import { type Entry, itemsOf, mappingOf, type Node, type Scalar, spellingOf } from "./node.ts";
import { type Diagnostics, InvalidValue, placeOf, type SourceLocation, type SourceText } from "./problems.ts";
import { pastingFault } from "./typography.ts";

/** Aliases may add this many values to a file, so that a few lines can't unfold into billions. */
const MAX_ALIASED_VALUES = 100_000;

/** Reads the file at an absolute path. `wantedAt` is where another file names it. */
export function readSource(path: string, wantedAt?: SourceLocation): SourceText {
  const file = displayPath(path);
  const refusal = (reason: string) => new InvalidValue(`can't read ${file}: ${reason}`, wantedAt);
  // The file may be a pipe, so it is read up to the limit without asking for its size.
  const bytes = new Uint8Array(MAX_FLOW_BYTES + 1);
  let length = 0;
  try {
    using handle = Deno.openSync(path);
    for (let count; (count = handle.readSync(bytes.subarray(length)));) length += count;
  } catch (error) {
    throw refusal(reasonOf(error));
  }
  if (length > MAX_FLOW_BYTES) throw refusal(TOO_LARGE);
  const content = bytes.subarray(0, length);
  // UTF-16 without a BOM would pass for UTF-8 that is full of NULs.
  if (content.includes(0)) throw refusal(NOT_UTF8);
  try {
    return { file, text: new TextDecoder("utf-8", { fatal: true }).decode(content) };
  } catch {
    throw refusal(NOT_UTF8);
  }
}

const NOT_UTF8 = "it is not UTF-8 text. Save it as UTF-8, not as UTF-16 or a code page";
const TOO_LARGE = `a flow file may take ${MAX_FLOW_BYTES / 2 ** 20} MiB. Keep data in a file of its own`;

/** A final `---` starts a second document in YAML, but people mean it to close the first. */
const CLOSING_RULE = /\n---\s*$/;

/** Gives `undefined` after noting why the text is not YAML. */
export function parseYaml({ file, text }: SourceText, diagnostics: Diagnostics): Node | undefined {
  if (text.length > MAX_FLOW_BYTES) return void diagnostics.error(undefined, TOO_LARGE);
  const source = { file, text: text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n").replace(CLOSING_RULE, "\n") };
  return diagnostics.guard(() => {
    for (let length = FIRST_PART; length < source.text.length; length *= 4) parseStart(source, length);
    return new Converter(source, diagnostics).convert(parseStart(source, source.text.length), 0, 0);
  });
}

/**
 * The parser uses a kilobyte for each value, and does not stop at an error. So growing prefixes of a large file are
 * parsed first, and an invalid file costs little more than reading up to its first error.
 */
const FIRST_PART = 65_536;
/** An error this close to the end of a prefix may be caused by the cut, as a key has up to 1,024 characters. */
const CUT_MARGIN = 2048;

function parseStart(source: SourceText, length: number): ParsedNode | null {
  const { text } = source, isWhole = length === text.length;
  const document = parseDocument(text.slice(0, length), PARSER_OPTIONS);
  const errors = [...document.errors, ...document.warnings.filter(({ code }) => code === "TAG_RESOLVE_FAILED")]
    .filter(({ pos }) => isWhole || pos[0] < length - CUT_MARGIN);
  if (errors.length > 0) {
    // Only the first error is reported, since the later ones usually follow from it.
    const { message, offset } = explain(errors.reduce((a, b) => b.pos[0] < a.pos[0] ? b : a), text);
    throw new InvalidValue(message, { source, offset });
  }
  const steps = isWhole ? undefined : document.get("steps");
  if (isSeq(steps) && steps.items.length > MAX_STEPS) throw new InvalidValue(TOO_MANY_STEPS, { source, offset: 0 });
  return document.contents;
}

const PARSER_OPTIONS = { prettyErrors: false, uniqueKeys: false, schema: "core", merge: false };

function explain({ code, message, pos: [offset] }: YAMLError, text: string): { message: string; offset: number } {
  const lineStart = text.slice(0, offset).lastIndexOf("\n") + 1;
  const [line] = text.slice(lineStart).split("\n", 1);
  const said = (message: string, at = offset) => ({ message, offset: at });
  if (text.startsWith("${", offset - 1)) {
    return said('inside { } or [ ], a value with ${…} needs quotes, as in "${name}"', offset - 1);
  }
  const pasted = pastingFault(line);
  if (pasted) return said(pasted.message, lineStart + pasted.index);
  if (line.startsWith("```")) return said("this line is Markdown, not YAML; remove it, and the one that closes it");
  if (code === "TAB_AS_INDENT" || /^ *\t/.test(line)) return said("YAML is indented with spaces; replace the tab");
  if (code === "MULTIPLE_DOCS") {
    return said('a file holds one flow; remove this "---" or move the rest to another file');
  }
  if (code === "RESOURCE_EXHAUSTION") return said(TOO_DEEP);
  if (code === "TAG_RESOLVE_FAILED") return needsQuotes(LEADING_TAG, text, offset);
  if (code === "BAD_DQ_ESCAPE") {
    return said("in double quotes a backslash starts an escape; double it, or use single quotes");
  }
  const [, key, value = ""] = KEY_AND_VALUE.exec(line) ?? [];
  if (/^[\w ]+: /.test(value) && !/^\w+ +\w+ /.test(value)) {
    return said(`a mapping on one line needs braces. Write ${key}: {${value}}`);
  }
  if (/^[^"'[{].*:( |$)/.test(value)) return needsQuotes('YAML reads ": " as the end of a key', text, offset);
  if (/^("[^"]*"|'[^']*') *[^\s#'"]|^[`@%]/.test(value)) {
    return needsQuotes(`YAML gives a leading ${value[0]} a meaning of its own`, text, offset);
  }
  const isInValue = /: +\S/.test(text.slice(lineStart, offset + 1));
  const fix = isInValue ? "If this is one value, put all of it in quotes" : "Check the indentation and the brackets";
  return said(`this is not valid YAML: ${message[0].toLowerCase()}${message.slice(1)}. ${fix}`);
}

const KEY_AND_VALUE = /^[ -]*([\w.]+): +(.*?)\s*$/;
const LEADING_TAG = 'YAML reads a leading "!" as a tag';

/** Advises quotes, and spells the line out where it holds just one key and its value. */
function needsQuotes(cause: string, text: string, offset: number): { message: string; offset: number } {
  const [line] = text.slice(text.slice(0, offset).lastIndexOf("\n") + 1).split("\n", 1);
  const [, key, value] = KEY_AND_VALUE.exec(line) ?? [];
  const spelt = key && !/^[[{]/.test(value) ? `, as in ${key}: ${quoted(value)}` : "";
  return { message: `${cause}; put the value in quotes${spelt}`, offset };
}

function quoted(text: string): string {
  return text.includes("'") && !/["\\]/.test(text) ? `"${text}"` : `'${text.replaceAll("'", "''")}'`;
}

const MUSTACHE = 'there is no {{ }} here. An expression names a field as it is, and a template as "${name}"';
const TOO_DEEP = `values are nested deeper than the limit of ${MAX_DEPTH} levels`;

/** Turns the parser's tree into nodes, and resolves aliases and `<<` on the way. */
class Converter {
  readonly #anchors = new Map<string, { node: Node; size: number }>();
  #written = 0;
  #aliased = 0;

  constructor(readonly source: SourceText, readonly diagnostics: Diagnostics) {}

  convert(parsed: ParsedNode | null, fallbackOffset: number, depth: number, isInFlow = false): Node {
    const at = { source: this.source, offset: parsed?.range?.[0] ?? fallbackOffset };
    if (parsed === null) return { is: "scalar", at, value: null, spelling: "" };
    if (depth > MAX_DEPTH) throw new InvalidValue(TOO_DEEP, at);
    if (isAlias(parsed)) return this.#alias(parsed.source, at);
    const before = this.#written++ + this.#aliased;
    const node: Node = isMap(parsed)
      ? this.#mapping(parsed, at, depth)
      : isSeq(parsed)
      ? { is: "list", at, items: parsed.items.map((item) => this.convert(item, at.offset, depth + 1, parsed.flow)) }
      : this.#scalar(parsed, at, isInFlow);
    if (parsed.anchor) this.#anchors.set(parsed.anchor, { node, size: this.#written + this.#aliased - before });
    return node;
  }

  #alias(name: string, at: SourceLocation): Node {
    const anchor = this.#anchors.get(name);
    if (!anchor) {
      throw new InvalidValue(
        `YAML reads *${name} as an alias, and no &${name} is complete before it. Text needs quotes`,
        at,
      );
    }
    this.#aliased += anchor.size;
    if (this.#aliased > MAX_ALIASED_VALUES) {
      throw new InvalidValue(`aliases repeat more than the limit of ${MAX_ALIASED_VALUES} values`, at);
    }
    return anchor.node;
  }

  #scalar(parsed: YamlScalar.Parsed, at: SourceLocation, isInFlow: boolean): Scalar {
    const isPlain = parsed.type === "PLAIN";
    // YAML would drop this sign, and so turn a condition into its opposite.
    if (parsed.tag === "!") {
      const { message, offset } = needsQuotes(
        LEADING_TAG,
        this.source.text,
        this.source.text.lastIndexOf("!", at!.offset),
      );
      throw new InvalidValue(message, { source: this.source, offset });
    }
    if (isPlain) this.#checkUnquoted(parsed.range[0], parsed.range[1]);
    if (typeof parsed.value !== "string") return { is: "scalar", at, ...plainScalar(parsed.source) };
    const isCutAtComma = isInFlow && isPlain && this.source.text[parsed.range[1]] === ",";
    return { is: "scalar", at, value: parsed.value, isPlain, isCutAtComma };
  }

  #checkUnquoted(start: number, end: number): void {
    const { source } = this, pasted = pastingFault(source.text.slice(start, end));
    if (pasted) throw new InvalidValue(pasted.message, { source, offset: start + pasted.index });
    // Catches a `#` that was meant as text, as in `Order #5` or `#fff`. Real comments have a space after the sign.
    const gap = /^ ?(?=#\w)/.exec(source.text.slice(end, end + 3));
    if (gap) {
      const message = 'YAML reads all from "#" on as a comment. Put the value in quotes, or a space after the "#"';
      this.diagnostics.warn({ source, offset: end + gap[0].length }, message);
    }
  }

  #mapping(parsed: YAMLMap.Parsed, at: NonNullable<SourceLocation>, depth: number): Node {
    const entries = new Map<string, Entry>();
    const inherited = new Map<string, Entry>();
    for (const pair of parsed.items) {
      const key = this.convert(pair.key, at.offset, depth + 1);
      if (this.source.text.startsWith("{{", at.offset) && key.is === "mapping") throw new InvalidValue(MUSTACHE, at);
      if (key.is !== "scalar") throw new InvalidValue("a key must be plain text; put it in quotes", key.at);
      const name = spellingOf(key);
      const node = this.convert(pair.value, key.at!.offset, depth + 1, parsed.flow);
      if (name === "<<" && isScalar(pair.key) && pair.key.type === "PLAIN") {
        for (const base of itemsOf(node)) {
          if (base.is !== "mapping") throw new InvalidValue('"<<" takes a mapping, or a list of them', base.at);
          for (const [name, entry] of base.entries) if (!inherited.has(name)) inherited.set(name, entry);
        }
      } else if (entries.has(name)) {
        const line = placeOf(entries.get(name)!.keyAt)?.line ?? 1;
        this.diagnostics.error(
          key.at,
          `the key "${name}" is already on line ${line}; keep one, or start a new item with "-"`,
        );
      } else entries.set(name, { keyAt: key.at, node });
    }
    return mappingOf([...inherited, ...entries], at);
  }
}

/**
 * The value of unquoted text. As in a CSV file, `007` and `+49301234` stay text, since as numbers they would lose
 * characters.
 */
export function plainScalar(spelling: string): Pick<Scalar, "value" | "spelling"> {
  if (/^(|~|null|Null|NULL)$/.test(spelling)) return { value: null, spelling };
  if (/^(true|false)$/i.test(spelling)) return { value: spelling.toLowerCase() === "true", spelling };
  return { value: /^(\+|-?0\d)|\s/.test(spelling) ? spelling : spelledNumber(spelling) ?? spelling, spelling };
}
