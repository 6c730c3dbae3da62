import { formatDuration } from "../util/duration.ts";
import type { Page, Paging } from "../util/page.ts";
import type { Value } from "../data/value.ts";
import { wrapperToJson } from "../data/wrapper.ts";
import { type Cell, formatTable } from "./table.ts";
import { stderr, stdout } from "./terminal.ts";
import { plural, truncate } from "./text.ts";

export interface Listing<Item> {
  noun: string;
  page(paging: Paging): Promise<Page<Item>>;
  /** By heading. A column that is empty throughout is left out. */
  columns: Record<string, (item: Item) => Cell>;
  /** What else to show of an item that was asked for by id. */
  details?(item: Item): string;
}

export interface ListInput extends Paging {
  json: boolean;
  id?: readonly string[];
}

const ROWS = 50, JSON_PAGE = 1000, WIDEST_CELL = 120, WIDEST_RECORD = 80;

export async function printListing<Item>(listing: Listing<Item>, input: ListInput): Promise<void> {
  if (input.json) return await printArray(listing, input);
  const { items, next } = await listing.page({ after: input.after, limit: input.limit ?? ROWS });
  if (items.length === 0) return stderr.print(`There is no ${listing.noun}.`);
  const isFull = !!input.id?.length;
  const columns = Object.entries(listing.columns)
    .map(([heading, cellOf]): Cell[] => [heading, ...items.map((item) => isFull ? cellOf(item) : cut(cellOf(item)))])
    .filter((cells) => cells.slice(1).some((cell) => cell !== ""));
  stdout.print(formatTable(columns[0].map((_, row) => columns.map((cells) => cells[row]))).join("\n"));
  if (isFull && listing.details) stdout.print(items.map((item) => `\n${listing.details!(item)}`).join("\n"));
  if (next !== undefined) suggestNext(next);
  else if (input.after === undefined && !isFull) stderr.print(["dim", plural(items.length, listing.noun)]);
}

/** One item to a line, printed page by page. */
async function printArray<Item>(listing: Listing<Item>, { after, limit = Infinity }: ListInput): Promise<void> {
  stdout.print("[");
  do {
    const { items, next } = await listing.page({ after, limit: Math.min(limit, JSON_PAGE) });
    [after, limit] = [next, limit - items.length];
    const lines = items.map(wrapperToJson).join(",\n");
    if (lines) stdout.print(lines, after !== undefined && limit > 0 ? "," : "");
  } while (after !== undefined && limit > 0);
  stdout.print("]");
  if (after !== undefined) suggestNext(after);
}

function suggestNext(next: string): void {
  stderr.print(["dim", `There are more: add --after ${next}`]);
}

function cut(cell: Cell): Cell {
  return typeof cell === "string" ? truncate(cell, WIDEST_CELL) : cell;
}

/** The start of a stored record, for a cell. */
export function preview(record: Value): string {
  return truncate(wrapperToJson(record), WIDEST_RECORD);
}

/** `in 2d3h` or `5m ago`. */
export function fromNow(time: string | null): string {
  if (time === null) return "";
  const ahead = Date.parse(time) - Date.now();
  return ahead > 0 ? `in ${formatDuration(ahead)}` : `${formatDuration(-ahead)} ago`;
}

/** To the second, in UTC. */
export function timestamp(time: string | number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, "Z");
}
