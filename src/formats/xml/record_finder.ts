// Finds the element that a document's records are. docs/xml.md states the rules.
import { didYouMean } from "../../util/suggest.ts";
import type { Chunk } from "../format.ts";
import { isListOf, type Name, type Scope } from "./names.ts";
import { Walker } from "./walker.ts";

/** All the elements at one path. */
class Kind {
  readonly children = new Map<string, Kind>();
  count = 0;
  /** How many attributes and texts they have. */
  attributes = 0;
  texts = 0;
  repeats = false;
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
}

/** The records of feeds, which may have any number of them among other lists. */
const FEEDS = new Map([["rss", "/rss/channel/item"], ["feed", "/feed/entry"]]);

export function isFeed(path: string[]): boolean {
  return FEEDS.get(path[1]) === path.join("/");
}

const USUAL_RECORDS = ["row", "record", "item", "entry"];
/** A list is what a document is about if it has so many times the values that lie around it. */
const LEAD = 3;
const MOST_LISTED = 8;

export type Choice =
  /** Without `isSure`, more of the document may change it. */
  | { path: string[]; isSure: boolean }
  | { problem: string };

export class RecordFinder extends Walker {
  readonly #top = new Kind("");
  #kind = this.#top;

  constructor(chunk: Chunk) {
    super(chunk, []);
  }

  protected enter({ local }: Name, scope: Scope): void {
    const parent = this.#kind;
    const kind = this.#kind = parent.children.get(local) ?? parent.children.getOrInsert(local, new Kind(local, parent));
    kind.count++;
    kind.repeats ||= kind.lastParent === parent.count;
    kind.lastParent = parent.count;
    for (let index = 0; index < this.attributeCount; index++) {
      kind.attributes += +!this.attributes[index].isSchemaHint(scope);
    }
  }

  protected leave(): void {
    this.#kind = this.#kind.parent!;
  }

  protected characters(start: number, end: number): void {
    if (!this.isBlank(start, end)) this.#kind.texts++;
  }

  /** `undefined` asks for more of the document. Of a message, nothing is left out. */
  choose(isMessage: boolean): Choice | undefined {
    const top = this.#top, [root, second] = top.children.values();
    const isWhole = this.chunk.isLast || !!this.fatal || (root !== undefined && this.open.length === 0);
    if (!root) return isWhole ? { path: [""], isSure: true } : undefined;
    // Elements that follow one another without a root are records, as in a log.
    if (second || root.repeats) return { path: second ? ["", "*"] : root.path, isSure: true };
    const feed = FEEDS.get(root.name)?.split("/");
    if (feed && (root.children.has(feed[2]) || (isWhole && root.children.has("updated")))) {
      return { path: feed, isSure: true };
    }

    const lists = this.#lists(), [list] = lists;
    const around = list ? root.values - list.values - (isMessage ? 0 : root.attributes) : 0;
    if (lists.length === 1 && around === 0) return { path: list.path, isSure: isListOf(list.parent!.name, list.name) };
    // A list without items is no record.
    if (isWhole && root.children.size + root.texts === 0 && (root.attributes === 0 || /s$|list$/i.test(root.name))) {
      return { path: [...root.path, "*"], isSure: true };
    }
    if (isMessage || !list?.hasFields) return isWhole ? { path: documentIn(root).path, isSure: true } : undefined;
    if (lists.length === 1 && list.values >= LEAD * around) return { path: list.path, isSure: false };
    return { problem: `it is not plain which element is a record; set \`record\` to ${this.#candidates()}` };
  }

  /** For a document that has no element of the name that was asked for. Gives nothing if it has no list at all. */
  problemWith(record: string): string | undefined {
    const names = (kind: Kind): string[] =>
      [...kind.children.values()].flatMap((child) => [child.name, ...names(child)]);
    const name = record.split("/").at(-1)!, others = [...new Set(names(this.#top))];
    const hint = others.includes(name) ? "" : didYouMean(name, others.filter((other) => !isListOf(other, name)));
    // An export without records may still have the list for them, or a header.
    if (
      others.some((other) => isListOf(other, name)) || (!hint && !others.includes(name) && this.#lists().length === 0)
    ) return undefined;
    return `the document has no <${record}>.${hint} Set \`record\` to ${this.#candidates()}`;
  }

  /** The outermost elements that repeat or are named like the items of a list: those with fields, if there are any. */
  #lists(): Kind[] {
    const listsIn = (parent: Kind): Kind[] =>
      [...parent.children.values()].flatMap((kind) => {
        const isItem = isListOf(parent.name, kind.name) ||
          (kind.children.size > 0 && USUAL_RECORDS.includes(kind.name.toLowerCase()));
        return kind.repeats || isItem ? [kind] : listsIn(kind);
      });
    const all = listsIn(this.#top), withFields = all.filter((kind) => kind.hasFields);
    return withFields.length > 0 ? withFields : all;
  }

  #candidates(): string {
    const lists = this.#lists().sort((a, b) => b.count - a.count), [root] = this.#top.children.values();
    const named = lists.slice(0, MOST_LISTED).map((kind) => {
      const isUnique = lists.every((other) => other === kind || other.name !== kind.name);
      return `${isUnique ? kind.name : kind.path.slice(-2).join("/")} (${kind.count}${
        this.chunk.isLast ? "" : " so far"
      })`;
    });
    return [named.join(", "), `${root.name} for the whole document as one record`].filter(Boolean).join(", or ");
  }
}

/** What lies inside the elements that only wrap it, such as the envelope of a SOAP message. */
function documentIn(outer: Kind): Kind {
  const filled = [...outer.children.values()].filter((child) => child.values > 0), [only] = filled;
  const isWrapper = filled.length === 1 && outer.attributes + outer.texts === 0 && only.hasFields && !only.repeats;
  return isWrapper ? documentIn(only) : outer;
}
