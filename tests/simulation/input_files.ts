// What other programs do to the files that a flow follows or waits for. A file gets the scenario's time, as the real
// one would differ from one playing to the next.
import { existsSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { sleep } from "./machine.ts";

export const LOG = "logs/app.csv", INBOX = "inbox";

function write(path: string, data: string | Uint8Array, append = false): void {
  Deno.mkdirSync(path.replace(/[^/]*$/, ""), { recursive: true });
  Deno.writeFileSync(path, typeof data === "string" ? new TextEncoder().encode(data) : data, { append });
  Deno.utimeSync(path, new Date(Date.now()), new Date(Date.now()));
}

/** Logs a row in two writes, and then may rotate the log in one of three ways. */
export async function logRow(folder: string, count: number): Promise<void> {
  const path = `${folder}/${LOG}`, rotated = `${path}-${20270100 + count}`;
  const header = existsSync(path) && Deno.statSync(path).size > 0 ? "" : "count,text\n";
  await sleep(1);
  write(path, `${header}${count},first`, true);
  await sleep(Date.now() % 3 * 150);
  write(path, " half\n", true);
  // The files that are older than the first one which a flow sees are not its own.
  const how = existsSync(`${folder}/out/watcher/all.jsonl`) && Deno.statSync(`${folder}/out/watcher/all.jsonl`).size > 0
    ? (count + Date.now()) % 4
    : 0;
  if (how === 1) Deno.renameSync(path, rotated);
  if (how === 2) write(rotated, Deno.readFileSync(path)), write(path, "");
  if (how === 3) write(`${rotated}.gz`, gzipSync(Deno.readFileSync(path))), Deno.removeSync(path);
}

/** Delivers a file in two writes. Every other one comes with a damaged file. */
export async function deliverFile(folder: string, count: number): Promise<void> {
  const path = `${folder}/${INBOX}/${count}.csv`;
  if (count % 2 === 0) write(`${folder}/${INBOX}/${count}.json`, `[{"count": -1}, {`);
  write(path, "text,count\nfirst");
  await sleep(Date.now() % 3 * 150);
  write(path, ` half,${count}\n`, true);
}
