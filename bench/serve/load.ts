import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import type { Peer } from "./peers.ts";
import { lineCounter, sleep, until } from "./process.ts";

export interface Load {
  /** From the first request to the last line, so a server gains nothing by answering ahead of its file. */
  linesPerSecond: number;
  /** Of the replies, in milliseconds. */
  p50: number;
  p99: number;
  megabytes: number;
  /** Of all the server's threads, for each request. */
  cpuMicroseconds: number;
}

/** The request that a load repeats. */
export interface Post {
  body: string | Uint8Array;
  /** Of JSON, unless they say otherwise. */
  headers?: Record<string, string>;
  /** How many lines it makes. */
  records?: number;
  isKeyed?: boolean;
}

export const SMALL = '{"id":48213,"event":"order.paid","customer":"Ada Okafor","amount":129.90,"currency":"EUR"}';

/** Loads a peer with `wrk`, and throws unless each request was accepted and its records end up as lines. */
export async function load(
  { server, folder, url }: Peer,
  seconds: number,
  { body, headers, records = 1, isKeyed }: Post = { body: SMALL },
): Promise<Load> {
  const countLines = lineCounter(`${folder}/events.jsonl`), before = countLines(), cpuBefore = server.cpuSeconds();
  writeFileSync(`${folder}/body`, body);
  const connections = body.length > 2 ** 22 ? 2 : body.length > 2 ** 16 ? 8 : 64;
  const args = [
    ...["-t1", `-c${connections}`, `-d${seconds}s`, "--timeout", "30s", "-s", `${import.meta.dirname}/post.lua`],
    ...Object.entries({ "Content-Type": "application/json", ...headers }).flatMap((each) => ["-H", each.join(": ")]),
    ...[url, "--", `${folder}/body`, isKeyed ? "keyed" : "plain"],
  ];
  const { stdout } = await new Deno.Command("wrk", { args, stderr: "inherit" }).output();
  const ended = performance.now(), megabytes = server.megabytes();
  const summary = JSON.parse(new TextDecoder().decode(stdout).trim().split("\n").at(-1)!);
  assert.equal(summary.failed, 0, `requests failed:\n${server.output}`);
  let lag = 0;
  await until("a line for each record", () => {
    // Noted first, as the count sees the file as it is now but takes its time.
    lag = performance.now() - ended;
    return countLines() - before >= summary.requests * records;
  });
  const linesPerSecond = summary.requests * records / (summary.seconds + lag / 1000);
  const cpuMicroseconds = 1e6 * (server.cpuSeconds() - cpuBefore) / summary.requests;
  return { linesPerSecond, p50: summary.p50, p99: summary.p99, megabytes, cpuMicroseconds };
}

/** The milliseconds that requests take when each finds the server at rest, in order of size. */
export async function loneRequests({ url }: Peer, count: number): Promise<number[]> {
  const times = [];
  for (let id = 0; id < count; id++) {
    await sleep(30);
    const started = performance.now();
    await post(url, { id });
    times.push(performance.now() - started);
  }
  return times.sort((a, b) => a - b);
}

export async function post(url: string, record: unknown, headers: Record<string, string> = {}): Promise<void> {
  const body = typeof record === "string" ? record : JSON.stringify(record);
  const response = await fetch(url, {
    method: "POST",
    body,
    headers: { "content-type": "application/json", ...headers },
  });
  assert.equal(response.status, 202, await response.text());
}
