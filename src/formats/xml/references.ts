import { decodeHTMLStrict } from "entities/decode";
import { RecordError } from "../../util/errors.ts";
import type { Declarations } from "./prolog.ts";

const PREDEFINED = new Map(Object.entries({ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" }));
const REFERENCE = /&(?:#(\d{1,8}|x[\da-fA-F]{1,8});|([^\s&;#<]{1,200});)?/g;

const MOST_ENTITY_LENGTH = 2 ** 16, MOST_NESTING = 16;
/** The entities of a chunk may come to so many characters, and to so many more for each of its bytes. */
const FREE_LENGTH = 2 ** 20, LENGTH_PER_BYTE = 16;

/** The document asks for more than its limits allow, so that no more of it is read. */
export class TooMuchExpansion extends Error {}

/** Replaces the references to characters and entities in one chunk. */
export class References {
  readonly #declared = new Map<string, string | null>();
  readonly #expanded = new Map<string, string | RecordError>();
  readonly #expanding: string[] = [];
  #room: number;

  constructor(declarations: Declarations, chunkLength: number) {
    for (const [name, text] of declarations) this.#declared.getOrInsert(name, text);
    this.#room = FREE_LENGTH + LENGTH_PER_BYTE * chunkLength;
  }

  /** A reference that can't be resolved gives a `RecordError`. */
  resolve(text: string): string {
    return text.includes("&") ? text.replace(REFERENCE, this.#meaningOf) : text;
  }

  readonly #meaningOf = (reference: string, number?: string, name?: string): string => {
    if (number) {
      const code = Number(`0${number}`);
      if (code > 0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff)) return String.fromCodePoint(code);
      throw new RecordError(`invalid XML: ${reference} is no character`);
    }
    if (!name) throw new RecordError('invalid XML: an "&" begins no reference; write it as &amp;');
    return PREDEFINED.get(name) ?? this.#entity(name);
  };

  #entity(name: string): string {
    let text = this.#expanded.get(name);
    if (text === undefined) {
      try {
        text = this.#expand(name);
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
        text = error;
      }
      this.#expanded.set(name, text);
    }
    if (text instanceof RecordError) throw text;
    if ((this.#room -= text.length) >= 0) return text;
    throw new TooMuchExpansion(`its entities expand to over ${LENGTH_PER_BYTE} times its size, which is the limit`);
  }

  #expand(name: string): string {
    const reference = `&${name};`, declared = this.#declared.get(name), expanding = this.#expanding;
    if (declared === undefined) {
      // The outside DTDs of feeds, XHTML and bibliographies declare just these.
      const character = decodeHTMLStrict(reference);
      if (character !== reference) return character;
      throw new RecordError(`the entity ${reference} is not declared in the document, and no outside DTD is loaded`);
    }
    if (declared === null) {
      throw new RecordError(`the entity ${reference} lies outside the document, and is never loaded; put its text in`);
    }
    if (declared.includes("<")) {
      throw new RecordError(`the entity ${reference} holds elements; write them in its place`);
    }
    if (expanding.includes(name)) throw new RecordError(`invalid XML: the entity ${reference} refers to itself`);
    if (expanding.length >= MOST_NESTING) {
      throw new TooMuchExpansion(`its entities nest over ${MOST_NESTING} deep, which is the limit`);
    }
    expanding.push(name);
    try {
      const text = this.resolve(declared);
      if (text.length <= MOST_ENTITY_LENGTH) return text;
      throw new TooMuchExpansion(
        `the entity ${reference} expands to over the limit of ${MOST_ENTITY_LENGTH} characters`,
      );
    } finally {
      expanding.pop();
    }
  }
}
