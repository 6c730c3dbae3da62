// Makes columns of a source's `key=value` folders, and finds the files that a filter on those drops whole.
import { withPadding } from "../../bytes/bytes.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { SourceRun } from "../../contracts/source.ts";
import { Batch } from "../../data/batch.ts";
import { toText } from "../../data/json_write.ts";
import { countedLineage } from "../../data/lineage.ts";
import { chunkOf } from "../../formats/blocks/decoder.ts";
import { type Input, openText } from "../../formats/blocks/input.ts";
import { readPieces } from "../../formats/blocks/pieces.ts";
import type { CsvDialect } from "../../formats/csv/dialect.ts";
import { readerOf } from "../../formats/mod.ts";
import type { ReadOptions } from "../../formats/options.ts";
import { looseName } from "../../util/suggest.ts";
import { type FolderCell, FolderColumn, hasOwn, valueOf } from "./folder_cells.ts";
import { valuesInPaths } from "./folder_names.ts";
import type { SourceInput } from "./open_inputs.ts";

export interface FolderColumns {
  names: string[];
  /** By input. */
  cells: FolderCell[][];
  skipped: Set<Input>;
}

type Cell = FolderCell & { isVerbatim: boolean };

/** It gives `undefined` if no folder is a column. */
export async function folderColumnsOf(
  inputs: SourceInput[],
  options: ReadOptions,
  context: StepContext,
  { needsValues }: SourceRun,
): Promise<FolderColumns | undefined> {
  const values = valuesInPaths(inputs.map(({ path }) => path), [context.plan.folder, Deno.cwd()]);
  const names = [...new Set(values.flatMap((own) => [...own.keys()]))], cells: Cell[][] = inputs.map(() => []);
  if (names.length === 0) return undefined;
  for (const name of names) {
    const found = values.map((own) => own.get(name) ?? { text: null, isVerbatim: false });
    const texts = found.map(({ text }) => text !== null && options.nulls?.includes(text) ? null : text);
    const column = await columnOf(name, new Set(texts), options);
    found.forEach(({ isVerbatim }, index) => cells[index].push({ column, text: texts[index], isVerbatim }));
  }
  const skipped = await droppedInputs(inputs, cells, options, needsValues);
  if (skipped.size > 0) context.log("debug", `skipping ${skipped.size} of ${inputs.length} files by their folders`);
  return { names, cells, skipped };
}

/** The values get the type that they would have as a column of CSV. */
async function columnOf(name: string, texts: Set<string | null>, given: ReadOptions): Promise<FolderCell["column"]> {
  const { decimal, thousands, date_order, infer } = given;
  const type = given.types?.entries().find(([each]) => looseName(each) === looseName(name))?.[1];
  const types = new Map(type && [["value", type]]), layout = { delimiter: ",", skip_rows: 0, header: true };
  const reader = await readerOf("csv", { decimal, thousands, date_order, infer, types, ...layout, extra_rows: "keep" });
  const rows = Array.from(texts, (text) => `"${(text ?? "").replaceAll('"', '""')}",-\n`);
  const csv = new TextEncoder().encode(`value,other\n${rows.join("")}`);
  const { dialect } = reader.head(chunkOf(withPadding(csv), csv.length, true))!;
  return { ...(dialect as CsvDialect).columns[0], name };
}

/**
 * One file is always read, for the sake of its columns. It also shows whether the files have a folder's column
 * themselves. Their own values count then, and a folder stands for them only if that file agrees with its own.
 */
async function droppedInputs(
  inputs: Input[],
  cells: Cell[][],
  options: ReadOptions,
  needsValues: SourceRun["needsValues"],
): Promise<Set<Input>> {
  const droppedBy = (isTrusted: (cell: Cell) => boolean) =>
    new Set(inputs.filter((input, index) => !input.isPipe && !needsValues(emptyBatch(cells[index].filter(isTrusted)))));
  let dropped = droppedBy(() => true);
  const index = Math.max(0, inputs.findIndex((input) => !dropped.has(input))), sample = inputs[index];
  if (dropped.size === 0 || sample.isPipe) return new Set();
  const agreements = await agreementsIn(sample, cells[index], options);
  if (agreements.size > 0) {
    dropped = droppedBy(({ column, isVerbatim }) =>
      !agreements.has(column.name) || (agreements.get(column.name)! && isVerbatim)
    );
  }
  dropped.delete(sample);
  return dropped;
}

function emptyBatch(cells: Cell[]): Batch {
  const columns = new Map(cells.map((cell) => [cell.column.name, new FolderColumn(valueOf(cell))]));
  return Batch.table(columns, 0, countedLineage("", 0, 0));
}

/** For each folder's column that the file has too: whether its first records all have the folder's value. */
async function agreementsIn(source: Input, cells: Cell[], given: ReadOptions): Promise<Map<string, boolean>> {
  const { name, format } = source, agreements = new Map<string, boolean>();
  const { input } = await openText(source);
  const keys = new Set(cells.map(({ column }) => looseName(column.name)));
  const options = { ...given, encoding: source.encoding, types: undefined };
  const origin = { source: "", position: 0, timestamp: 0, file: name };
  const isWanted = (column: string) => keys.has(looseName(column));
  for await (const { piece: { batch } } of readPieces(input, { name, format, options, origin, note() {}, isWanted })) {
    for (const cell of cells.filter(({ column }) => hasOwn(batch, column.name))) {
      const column = batch.column(batch.match(cell.column.name));
      agreements.set(cell.column.name, batch.rows.every((row) => toText(column.value(row)) === (cell.text ?? "")));
    }
    if (batch.size > 0) break;
  }
  return agreements;
}
