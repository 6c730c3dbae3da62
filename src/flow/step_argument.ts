import type { OptionFields, OptionType } from "../contracts/options.ts";
import type { StepType } from "../contracts/step_type.ts";
import { maskNested, partOf, type Span, splitAtCommas } from "../util/commas.ts";
import { STEP_KEYS } from "./keys.ts";
import type { Loader } from "./loader.ts";
import { type Entry, type Mapping, mappingOf, type Node } from "./node.ts";
import { Diagnostics, InvalidValue, type SourceLocation, type SourceText } from "./problems.ts";
import { holdsOptions } from "./short_form.ts";
import { parseYaml, plainScalar } from "./yaml.ts";

// A step on the command line is the short form on one line. The shell has already taken one kind of quotes, so this
// reads more than YAML does: an expression needs no quotes of its own, and the type of an option stands in for the
// brackets around a list or a mapping.

const TYPE_AND_VALUE = /^(\w+)(?:\s*:|\s|$)/;

/** Gives `undefined` after noting why the argument is no step. */
export async function parseStepArgument(
  source: SourceText,
  { registry, diagnostics }: Loader,
): Promise<Node | undefined> {
  const whole = partOf({ text: source.text, offset: 0 }, 0);
  if (whole.text.includes("\n")) {
    const attempt = new Diagnostics(), yaml = parseYaml(source, attempt);
    if (attempt.errors.length === 0) return yaml;
  }
  const [head, type] = TYPE_AND_VALUE.exec(whole.text) ?? [];
  const kinds = await Promise.all(registry.entries().filter((each) => each.type === type).map((each) => each.load()));
  const reader = new ArgumentReader(source, diagnostics);
  return diagnostics.guard(() => {
    return head ? reader.step({ ...whole, text: type! }, partOf(whole, head.length), kinds) : reader.value(whole);
  });
}

/** A name with its value. The value may hold commas, and runs on up to the next name. */
interface Pair {
  name?: Span;
  value: Span;
  /** It was written `name = value`, where quotes are those of the expression. */
  isAssignment?: boolean;
}

class ArgumentReader {
  constructor(readonly source: SourceText, readonly diagnostics: Diagnostics) {}

  /** The value of the type's key, and then any keys that stand beside it: `a.csv, on: id`. */
  step(type: Span, rest: Span, kinds: StepType[]): Node {
    const options: OptionFields = Object.assign({}, ...kinds.map(({ options }) => options));
    const main = kinds.find(({ main }) => main)?.main, mainType = main === undefined ? undefined : options[main].type;
    const fields = { ...STEP_KEYS, ...options }, at = this.#at(type);
    const isAllMain = mainType?.is === "mapping" && !rest.text.startsWith("{");
    const pairs: Pair[] = isAllMain ? mainAndOptions(rest, fields) : pairsOf(rest, fields);
    const { value } = pairs[0] && !pairs[0].name ? pairs.shift()! : { value: partOf(rest, 0, 0) };
    let node = this.value(value, mainType);
    if (node.is === "mapping" && holdsOptions(node, { main, options })) {
      node = this.value(value, { is: "object", fields });
    }
    const beside = this.#mapping(pairs, { is: "object", fields }, at).entries;
    return mappingOf([[type.text, { keyAt: at, node }], ...beside], at);
  }

  value(span: Span, type?: OptionType): Node {
    const { text } = span, at = this.#at(span), outline = maskNested(text);
    const choices = type?.is === "either" ? type.of.map((option) => option.type) : type ? [type] : [];
    const list = choices.find((each) => each.is === "list") as Extract<OptionType, { of: { type: OptionType } }>;
    const mapping = choices.find(({ is }) => is === "mapping" || is === "object");
    const listOf = (items: Span[]): Node => ({
      is: "list",
      at,
      items: items.map((each) => this.value(each, list?.of.type)),
    });

    if (/^\[_*\]$/.test(outline)) return listOf(splitAtCommas(partOf(span, 1, -1)));
    if (/^\{_*\}$/.test(outline)) return this.#entries(partOf(span, 1, -1), mapping ?? list?.of.type, at);
    if (/^["']/.test(text) && /^_+$/.test(outline)) {
      return { ...parseYaml({ text }, this.diagnostics) ?? this.#plain(span), at };
    }
    const pieces = splitAtCommas(span);
    if (mapping && pieces[0] && (choices.length === 1 || NAMED_OPTION.test(text))) {
      return this.#entries(span, mapping, at);
    }
    // A comma in a path or in the text of a template is just a comma.
    const mayBeList = list && list.of.type.is !== "path" && list.of.type.is !== "template";
    return mayBeList && pieces.length > 1 ? listOf(pieces) : this.#plain(span);
  }

  #entries(span: Span, type: OptionType | undefined, at: SourceLocation): Mapping {
    return this.#mapping(pairsOf(span, type?.is === "object" ? type.fields : undefined), type, at);
  }

  #mapping(pairs: Pair[], type: OptionType | undefined, at: SourceLocation): Mapping {
    const entries = new Map<string, Entry>();
    for (const { name, value, isAssignment } of pairs) {
      if (!name) throw new InvalidValue(`this needs a name before it, as in name: ${value.text}`, this.#at(value));
      const key = name.text.replace(/^(["'])(.*)\1$/, "$2"), keyAt = this.#at(name);
      if (entries.has(key)) throw new InvalidValue(`"${key}" is given twice; keep one`, keyAt);
      const own = type?.is === "object" ? type.fields[key]?.type : type?.is === "mapping" ? type.of.type : undefined;
      const node = isAssignment && own?.is === "expression" ? this.#plain(value) : this.value(value, own);
      entries.set(key, { keyAt, node });
    }
    return mappingOf(entries, at);
  }

  #plain(span: Span): Node {
    return { is: "scalar", at: this.#at(span), isPlain: true, ...plainScalar(span.text) };
  }

  #at({ offset }: Span): SourceLocation {
    return { source: this.source, offset };
  }
}

const NAMED_OPTION = /^\w+: /;

/** Splits `a: 1, b: 2`. The names are the user's own, unless `fields` says which options there are. */
function pairsOf(span: Span, fields?: OptionFields): Pair[] {
  const pairs: Pair[] = [];
  for (const piece of splitAtCommas(span)) {
    const last = pairs.at(-1), end = piece.offset + piece.text.length - span.offset;
    const separator = fields ? afterOption(piece.text, fields, last) : afterName(piece.text);
    if (separator >= 0) {
      let value = partOf(piece, separator + 1);
      // As in `decimal: ,` the comma is the value.
      if (value.text === "" && /^\s*,/.test(span.text.slice(end))) value = { ...value, text: "," };
      pairs.push({ name: partOf(piece, 0, separator), value, isAssignment: piece.text[separator] === "=" });
    } else if (last) last.value = partOf(span, last.value.offset - span.offset, end);
    else pairs.push({ value: piece });
  }
  return pairs;
}

/**
 * For a main option that is a mapping of the user's own names. Those may be `id` or `drop`, so only an option with an
 * underscore ends it, as in `n: sum(v), partition_by: k`.
 */
function mainAndOptions(span: Span, fields: OptionFields): Pair[] {
  const isOption = ({ name, isAssignment }: Pair) =>
    !!name?.text.includes("_") && Object.hasOwn(fields, name.text) && !isAssignment;
  const pairs = pairsOf(span), index = pairs.findIndex(isOption);
  if (index < 1 || pairs.some(({ name }) => name?.text === "expr")) return [{ value: span }];
  const { value } = pairs[index - 1], rest = partOf(span, pairs[index].name!.offset - span.offset);
  return [{ value: partOf(span, 0, value.offset + value.text.length - span.offset) }, ...pairsOf(rest, fields)];
}

/** Where the name ends in `unit price: 2`, `total = a * b` or `n:1`, or -1. */
function afterName(text: string): number {
  const outline = maskNested(text), index = outline.search(/:(\s|$)|(?<![=!<>])=(?![=>])/);
  return index > 0 ? index : outline.search(/(?<=^\w+):(?!\/)/);
}

/** Likewise for an option. An unknown name belongs to a mapping that comes before it, and is otherwise a mistake. */
function afterOption(text: string, fields: OptionFields, last: Pair | undefined): number {
  const name = /^\w+(?=:)/.exec(text)?.[0];
  if (name === undefined) return -1;
  if (Object.hasOwn(fields, name)) return name.length;
  const isInMapping = last?.name && afterName(last.value.text) >= 0;
  return NAMED_OPTION.test(text) && !isInMapping ? name.length : -1;
}
