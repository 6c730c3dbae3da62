// Which of an archive's files are read. docs/archives.md states the rules.
import { SoharaError } from "../../util/errors.ts";
import { describeName, READABLE_FORMATS } from "../mod.ts";
import type { ReadOptions } from "../options.ts";
import { isNamedAsDocument } from "../unsupported.ts";
import type { ZipEntry } from "./reader.ts";

/** What macOS, Windows, Office and Spark leave beside files, and all that is hidden. */
const LITTER =
  /(^|\/)(\.|__MACOSX\/|~\$|(Thumbs\.db|desktop\.ini|Icon\r|_SUCCESS|_(common_)?metadata|_(committed|started)_\d+)$)/i;

/** The usual names of files that describe the data beside them. */
const DESCRIPTION = new RegExp(
  "(^|/)_?(" +
    "(read[ _-]?me|liesmich|lisez-?moi|leeme|licen[cs]e|copying|copyright|notice|changelog|citation)" +
    "([ _-][^/.]*)?(\\.(txt|rst|cff))?|read[ _-]?me\\.\\w+|(manifest|metadata|datapackage|schema)\\.(json|xml)|" +
    "(md5|sha\\d+|check)sums?(\\.txt)?|[^/]*\\.(md5|sha\\d+|sig|asc|url|lnk)" +
    ")$",
  "i",
);

/** A file that is named like no table, and is larger than this, is too large for a note about the tables beside it. */
const MOST_NOTE_BYTES = 2 ** 16;
const MOST_NAMED = 8;

export interface Choice {
  /** The archive's. */
  name: string;
  /** A name or a pattern, from the archive's root on. */
  within?: string;
  /** The option. */
  format?: string;
  options: Pick<ReadOptions, "isMessage">;
  note(message: string): void;
}

/** A pattern matches nothing in one archive, which is no fault if it does in another. */
export class NoEntryMatches extends SoharaError {}

/** The entries to read, in the order of their names. There is at least one. */
export async function selectEntries(all: ZipEntry[], choice: Choice): Promise<ZipEntry[]> {
  const { name, within, note } = choice, exact = all.filter((entry) => entry.name === within?.normalize());
  const files = all.filter((entry) => !LITTER.test(entry.name)).sort((a, b) => a.name < b.name ? -1 : 1);
  const matches = exact.length > 0 ? exact : within ? await matching(files, within.normalize()) : files;
  if (matches.length === 0) {
    if (files.length === 0) throw new SoharaError(`${name} has no files in it`);
    throw new NoEntryMatches(`no file in ${name} matches ${within}; it holds ${listed(files)}`);
  }
  const described = preferring(matches, (entry) => !DESCRIPTION.test(entry.name) && !isNamedAsDocument(entry.name));
  // A pattern that names endings has said which files are data.
  const chosen = within && /\.[^/*]+$/.test(within) ? described : tablesAmong(described, choice);
  const twice = chosen.find((entry, index) => entry.name === chosen[index + 1]?.name);
  if (twice) throw new SoharaError(`${name} has two files called ${twice.name}; unpack it, and choose between them`);
  const kept = new Set(chosen), others = matches.filter((entry) => !kept.has(entry));
  if (others.length > 0) note(`${name}: skipped ${listed(others)}`);
  return chosen;
}

/** A packed folder keeps its own name as the first of every path, which a pattern may leave out. */
async function matching(files: ZipEntry[], pattern: string): Promise<ZipEntry[]> {
  const isMatch = await (await import("../../util/glob_search.ts")).globMatcher(pattern);
  const isWanted = (path: string) => path === pattern || path.startsWith(`${pattern}/`) || isMatch(path);
  const matches = files.filter(({ name }) => isWanted(name));
  const folder = files[0]?.name.slice(0, files[0].name.indexOf("/") + 1);
  if (matches.length > 0 || !folder || !files.every(({ name }) => name.startsWith(folder))) return matches;
  return files.filter(({ name }) => isWanted(name.slice(folder.length)));
}

/** Beside files whose names say that they hold records, a small text is a note about them. */
function tablesAmong(entries: ZipEntry[], { name, format, options }: Choice): ZipEntry[] {
  const formatOf = (entry: ZipEntry) => describeName(entry.name, READABLE_FORMATS).format ?? "text";
  const isTable = (entry: ZipEntry) => formatOf(entry) !== "text";
  const wanted = format && (entries.some((entry) => formatOf(entry) === format) ? format : "text");
  const isWanted = (entry: ZipEntry) => wanted ? formatOf(entry) === wanted : isTable(entry);
  // The sender of a message would never learn what was skipped.
  const tables = preferring(entries, isWanted), mostNoteBytes = options.isMessage ? 0 : MOST_NOTE_BYTES;
  const doubtful = tables !== entries &&
    entries.find((entry) => !isWanted(entry) && !isTable(entry) && entry.size > mostNoteBytes);
  if (!doubtful) return tables;
  const pattern = `${name}/**/*${/\.[^/.]*$/.exec(tables[0].name)?.[0] ?? ""}`;
  const fix = options.isMessage ? "send one kind of file at a time" : `name the files to read, as in ${pattern}`;
  throw new SoharaError(`${name} has ${doubtful.name} beside ${tables[0].name}, and it may be data too; ${fix}`);
}

/** Those that pass the test, or all if none does. */
function preferring(entries: ZipEntry[], test: (entry: ZipEntry) => boolean): ZipEntry[] {
  return entries.some(test) ? entries.filter(test) : entries;
}

function listed(entries: ZipEntry[]): string {
  const more = entries.length > MOST_NAMED ? ` and ${entries.length - MOST_NAMED} more` : "";
  return entries.slice(0, MOST_NAMED).map(({ name }) => name).join(", ") + more;
}
