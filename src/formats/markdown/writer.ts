// A table as GitHub's Markdown has it. Cells are not padded, so that rows can be written as they come.
import { ByteWriter, decodeLeniently } from "../../bytes/bytes.ts";
import type { Report } from "../../contracts/output.ts";
import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { toText } from "../../data/json_write.ts";
import { isNumeric } from "../../data/number.ts";
import { SoharaError } from "../../util/errors.ts";
import type { Encoder } from "../format.ts";
import type { ExistingFile, Writer } from "../format_type.ts";
import type { WriteOptions } from "../options.ts";
import { OutputColumns } from "../rows/output_columns.ts";
import { escaped, textsIn } from "./cells.ts";

interface Header {
  columns: readonly string[];
  /** By column: whether it holds numbers, which are aligned to the right. */
  areNumbers: boolean[];
}

export function markdownWriter({ columns }: WriteOptions): Writer {
  const encoder = new MarkdownEncoder(columns);
  return { encoder, prepareAppend: (existing) => followTable(encoder, existing) };
}

class MarkdownEncoder implements Encoder {
  readonly #columns: OutputColumns;
  #areNumbers?: boolean[];

  constructor(chosen?: string[]) {
    this.#columns = new OutputColumns(chosen);
  }

  get names(): readonly string[] | undefined {
    return this.#columns.names;
  }

  get awaitsColumns(): boolean {
    return !this.#columns.names;
  }

  encode(given: Batch, report: Report): Uint8Array {
    const { batch, columns } = this.#columns.fit(given, report);
    if (batch.size === 0 || columns.length === 0) return new Uint8Array();
    this.#areNumbers ??= columns.map((column) => holdsNumbers(column, batch));
    const out = new ByteWriter(16 * columns.length * batch.size, batch.arena);
    for (const row of batch.rows) out.text(line(columns.map((column) => escaped(toText(column.value(row))))));
    return out.written();
  }

  share(): Header | undefined {
    return this.#areNumbers && { columns: this.names!, areNumbers: this.#areNumbers };
  }

  adopt(shared: unknown): void {
    ({ columns: this.#columns.names, areNumbers: this.#areNumbers } = shared as Header);
  }

  begin(first: Uint8Array): Uint8Array[] {
    return [this.#header(), first];
  }

  end(isEmpty: boolean): Uint8Array {
    return isEmpty ? this.#header() : new Uint8Array();
  }

  #header(): Uint8Array {
    const names = this.#columns.header ?? [], rules = names.map((_, i) => this.#areNumbers?.[i] ? "--:" : "---");
    return new TextEncoder().encode(names.length > 0 ? line(names.map(escaped)) + line(rules) : "");
  }
}

function line(cells: string[]): string {
  return `| ${cells.join(" | ")} |\n`;
}

function holdsNumbers(column: Column, { rows }: Batch): boolean {
  return rows.some((row) => !column.isMissing(row)) &&
    rows.every((row) => column.isMissing(row) || isNumeric(column.value(row)));
}

const HEAD_BYTES = 2 ** 20;

/** See `Writer.prepareAppend`. */
async function followTable(encoder: MarkdownEncoder, existing: ExistingFile): Promise<boolean> {
  const input = await existing.open(), head = new Uint8Array(HEAD_BYTES);
  const { count } = await input.fill(head, 0, Infinity).finally(() => input.close());
  const text = decodeLeniently(head, 0, count);
  if (text.trim() === "") return false;
  const [header, rule = ""] = text.split("\n", 2), columns = textsIn(header);
  if (!/^\|[-:| ]+\|\s*$/.test(rule)) {
    throw new SoharaError(`can't append to ${existing.name}, which does not begin with a table; write another file`);
  }
  if (!encoder.names) encoder.adopt({ columns, areNumbers: textsIn(rule).map((cell) => cell.endsWith(":")) });
  if (JSON.stringify(encoder.names) === JSON.stringify(columns)) return true;
  throw new SoharaError(
    `can't append to ${existing.name}, whose columns are ${columns.join(", ")}; ` +
      "set `columns` to match them, or write another file",
  );
}
