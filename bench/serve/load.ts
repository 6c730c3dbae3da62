import assert from "node:assert/strict";
import type { Peer } from "./peers.ts";
import { lineCounter, sleep, until } from "./process.ts";

export interface Load {
  /** From the first request to the last line, so a server gains nothing by answering ahead of its file. */
  linesPerSecond: number;
  /** Of the replies, in milliseconds. */
  p50: number;
  p99: number;
  megabytes: number;
}

/** Loads a peer with `wrk`, and throws unless each request was accepted and ends up as a line. */
export async function load({ server, folder, url }: Peer, seconds: number): Promise<Load> {
  const countLines = lineCounter(`${folder}/events.jsonl`), before = countLines();
  const args = ["-t1", "-c64", `-d${seconds}s`, "-s", `${import.meta.dirname}/post.lua`, url];
  const { stdout } = await new Deno.Command("wrk", { args, stderr: "inherit" }).output();
  const ended = performance.now(), megabytes = server.megabytes();
  const summary = JSON.parse(new TextDecoder().decode(stdout).trim().split("\n").at(-1)!);
  assert.equal(summary.failed, 0, `requests failed:\n${server.output}`);
  let lag = 0;
  await until("a line for each request", () => {
    // Noted first, as the count sees the file as it is now but takes its time.
    lag = performance.now() - ended;
    return countLines() - before >= summary.requests;
  });
  const linesPerSecond = summary.requests / (summary.seconds + lag / 1000);
  return { linesPerSecond, p50: summary.p50, p99: summary.p99, megabytes };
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
