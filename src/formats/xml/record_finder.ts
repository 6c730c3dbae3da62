// Finds the element that a document's records are. docs/xml.md states the rules.
import { didYouMean } from "../../util/suggest.ts";
import type { Chunk } from "../format.ts";
import { Kind } from "./kind.ts";
import { isListOf, type Name, type Scope } from "./names.ts";
import type { Choice } from "./pooled.ts";
import { Walker } from "./walker.ts";

/** The records of feeds, which may have any number of them among other lists. */
const FEEDS = new Map([["rss", "/rss/channel/item"], ["feed", "/feed/entry"]]);

export function isFeed(path: string[]): boolean {
  return FEEDS.get(path[1]) === path.join("/");
}

const USUAL_RECORDS = ["row", "record", "item", "entry"];
/** A list is what a document is about if it has so many times the values that lie around it. */
const LEAD = 3;
const MOST_LISTED = 8;

export class RecordFinder extends Walker {
  readonly #top = new Kind("");
  #kind = this.#top;

  constructor(chunk: Chunk) {
    super(chunk, []);
  }

  protected enter({ local }: Name, scope: Scope): void {
    const parent = this.#kind;
    const kind = this.#kind = parent.children.get(local) ?? parent.children.getOrInsert(local, new Kind(local, parent));
    if (kind.count++ === 0) parent.noteField(local);
    kind.repeats ||= kind.lastParent === parent.count;
    kind.lastParent = parent.count;
    for (let index = 0; index < this.attributeCount; index++) {
      kind.attributes += +!this.attributes[index].isSchemaHint(scope);
      if (kind.count === 1) kind.noteField(this.attributes[index].local);
    }
  }

  protected leave(): void {
    this.#kind = this.#kind.parent!;
  }

  protected characters(start: number, end: number): void {
    if (!this.isBlank(start, end)) this.#kind.texts++;
  }

  outline(): Outline {
    const { chunk, fatal, open } = this.walk();
    return new Outline(this.#top, chunk.isLast || !!fatal || (this.#top.children.size > 0 && open.length === 0));
  }
}

/** Which elements a document has, or the head of one. */
export class Outline {
  readonly #top: Kind;

  constructor(top: Kind, readonly isWhole: boolean) {
    this.#top = top;
  }

  /** One choice for documents with the same root. Those without a record may have only what the others have too. */
  static chooseForAll(outlines: Outline[], isMessage: boolean): Choice | undefined {
    const sumOf = (some: Outline[]) => some.reduce((sum, outline) => sum.add(outline.#top), new Kind(""));
    const choice = new Outline(sumOf(outlines), outlines.every(({ isWhole }) => isWhole)).choose(isMessage);
    if (!choice || "problem" in choice || choice.path.includes("*") || isFeed(choice.path)) return choice;
    const hasRecords = (outline: Outline) =>
      choice.path.slice(1).reduce((kind: Kind | undefined, name) => kind?.children.get(name), outline.#top);
    const other = sumOf(outlines).firstBeyond(sumOf(outlines.filter(hasRecords)));
    if (!other) return choice;
    return {
      problem:
        `some of the files have <${choice.path.at(-1)}> as their records, and another has <${other.name}> instead; ` +
        "set `record` to the one that is wanted, or read them apart",
    };
  }

  /** `undefined` asks for more of the document. Of a message, nothing is left out. */
  choose(isMessage: boolean): Choice | undefined {
    const top = this.#top, [root, second] = top.children.values();
    const { isWhole } = this;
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
    // An export with just one record has no list of those, and the outermost list is then one of that record's fields.
    for (let owner = list.parent!; owner !== root; owner = owner.parent!) {
      if (!owner.hasKey) continue;
      return {
        problem:
          `it is not plain which element is a record; set \`record\` to ${owner.name} (${owner.count}), ${this.#candidates()}`,
      };
    }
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
      return `${isUnique ? kind.name : kind.path.slice(-2).join("/")} (${kind.count}${this.isWhole ? "" : " so far"})`;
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
