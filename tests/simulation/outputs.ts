// Reads back what the sinks have written, with none of the product's code.
import { Buffer } from "node:buffer";
import { existsSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import zlib from "node:zlib";
import { parquetReadObjects } from "hyparquet";
import { Violation } from "./violation.ts";

// deno-lint-ignore no-explicit-any
export type Row = Record<string, any>;

/**
 * The records in the files of one sink. While a process `isWriting`, or after it was killed, a file may end in the
 * middle of a record.
 */
export async function readFiles(folder: string, sink: string, isWriting: boolean): Promise<Row[]> {
  const own = `${folder}/out/${sink}`, rows = [];
  for (const { name } of existsSync(own) ? Array.from(Deno.readDirSync(own)) : []) {
    if (name.startsWith(".") || (isWriting && /\.(part|packed)$/.test(name))) continue;
    try {
      rows.push(...await parse(name, Deno.readFileSync(`${own}/${name}`), isWriting));
    } catch (error) {
      if (!isWriting) throw new Violation("place", "a file is damaged", `${sink}/${name}: ${error}`);
    }
  }
  return rows;
}

async function parse(name: string, bytes: Uint8Array, isWriting: boolean): Promise<Row[]> {
  // A kill may come between the making of a file and its first use.
  if (bytes.length === 0) return [];
  if (name.endsWith(".parquet")) return await parquetReadObjects({ file: bytes.slice().buffer });
  if (name.endsWith(".xlsx")) return rowsOfWorkbook(bytes);
  const text = new TextDecoder().decode(unpack(name, bytes));
  if (name.endsWith(".json")) return JSON.parse(text);
  const lines = text.split("\n");
  if (lines.pop() && !isWriting) throw new Error("its last line is cut short");
  if (name.includes(".jsonl")) return lines.map((line) => JSON.parse(line));
  if (!name.includes(".csv")) throw new Error("it was left unfinished");
  const [header, ...rows] = lines.map((line) => line.split(","));
  return rows.map((cells) => Object.fromEntries(cells.map((cell, index) => [header[index], cell])));
}

/** Each part of the archive is packed by itself, and begins behind its header. No cell here is empty or needs escapes. */
function rowsOfWorkbook(bytes: Uint8Array): Row[] {
  const archive = Buffer.from(bytes), text = archive.toString("latin1");
  if (!text.startsWith("PK\x05\x06", text.length - 22)) throw new Error("it is cut short");
  // deno-lint-ignore no-control-regex
  return Array.from(text.matchAll(/PK\x03\x04[^]{26}xl\/worksheets\/sheet\d+\.xml/g)).flatMap(
    ({ 0: header, index }) => {
      const xml = String(
        zlib.inflateRawSync(archive.subarray(index + header.length + archive.readUInt16LE(index + 28))),
      );
      const [names, ...rows] = xml.split("<row ").slice(1).map((row) => row.match(/(?<=<[tv]>)[^<]*/g) ?? []);
      return rows.map((cells) => Object.fromEntries(cells.map((cell, column) => [names[column], cell])));
    },
  );
}

function unpack(name: string, bytes: Uint8Array): Uint8Array {
  if (name.endsWith(".gz")) return zlib.gunzipSync(bytes, { finishFlush: zlib.constants.Z_SYNC_FLUSH });
  if (!name.endsWith(".zst")) return bytes;
  // One call unpacks one frame. These are too small for the number that begins a frame to turn up inside one.
  const frames = bytes.toHex().split(/(?=28b52ffd)/);
  return Buffer.concat(frames.map((frame) => zlib.zstdDecompressSync(Uint8Array.fromHex(frame))));
}

export function readTable(folder: string, sink: string): Row[] {
  if (!existsSync(`${folder}/${sink}.db`)) return [];
  using database = new DatabaseSync(`${folder}/${sink}.db`, { timeout: 0 });
  try {
    return database.prepare("select * from t").all();
  } catch (error) {
    if (!/no such table|locked/.test(String(error))) throw error;
    return [];
  }
}
