import type { Kinds } from "../../../contracts/database.ts";
import type { Value } from "../../../data/value.ts";
import { RecordError } from "../../../util/errors.ts";
import { kindsOfType } from "../values.ts";
import { CaptureConnection } from "./connection.ts";

export type Parser = (text: string) => Value;

export interface ColumnReader {
  parse: Parser;
  kinds: Kinds;
}

const AS_TEXT: ColumnReader = { parse: (text) => text, kinds: 0 };

/** The parsers that the driver has for a query's columns, so that a change has the values that a query would give. */
export class TypeParsers {
  readonly #known = new Map<number, ColumnReader>();

  constructor(readonly url: string, readonly signal: AbortSignal) {}

  async of(types: readonly number[]): Promise<ColumnReader[]> {
    const missing = types.filter((type) => !this.#known.has(type));
    if (missing.length > 0) await this.#load(missing);
    return types.map((type) => this.#known.get(type)!);
  }

  /** A connection learns of arrays and domains only once, so a new one is opened. A type that was dropped stays text. */
  async #load(types: number[]): Promise<void> {
    await using connection = await CaptureConnection.open(this.url, this.signal);
    const { sql } = connection.client;
    const found = await connection.query<{ oid: number }>(`SELECT oid::int8 FROM pg_type WHERE oid IN (${types})`);
    const query = sql.unsafe(
      `SELECT ${found.map((_, index) => `$${index + 1}`)}`,
      found.map(({ oid }) => sql.typed(null, oid)) as never[],
    );
    const { columns } = await connection.explained<{ columns: { parser?: unknown; type: number }[] }>(query.describe());
    for (const type of types) this.#known.set(type, AS_TEXT);
    // The server describes a domain by its base type.
    columns.forEach(({ parser, type }, index) => {
      this.#known.set(found[index].oid, { parse: orText(parser as Parser ?? AS_TEXT.parse), kinds: kindsOfType(type) });
    });
  }
}

/** JSON that is nested too deeply must not stop the stream for good. */
function orText(parse: Parser): Parser {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      if (error instanceof RecordError) return text;
      throw error;
    }
  };
}
