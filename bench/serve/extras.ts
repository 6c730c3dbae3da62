// Things that go on beside the load. Each is measured against the same load without it.
import assert from "node:assert/strict";
import type { SoharaPeer } from "./peers.ts";
import { sleep } from "./process.ts";

export interface Extra {
  name: string;
  /** By file name. One called webhook.yaml takes the place of the flow under load. */
  flows?: Record<string, string>;
  /** Runs from before the load until `signal` aborts. */
  during?(peer: SoharaPeer, signal: AbortSignal): Promise<void>;
}

/** What the dashboard asks for each second on its overview or a flow, and a scrape. */
const DASHBOARD = ["/admin/status", "/admin/metrics", "/admin/errors?limit=8", "/metrics"];

export const EXTRAS: Extra[] = [
  { name: "the status polled ten times a second", during: polling(["/admin/status"], 100) },
  { name: "the dashboard open and metrics scraped", during: polling(DASHBOARD, 1000) },
  {
    name: "the dashboard open on a step's records",
    during: async (peer, signal) =>
      void await Promise.all([polling(DASHBOARD, 1000)!(peer, signal), tap(peer, signal)]),
  },
  {
    name: "another flow that ticks ten times a second",
    flows: {
      "ticks.yaml": "triggers: [{ type: cron, every: 100ms }]\nsteps: [{ kind: sink, type: file, path: ticks.jsonl }]",
    },
  },
];

export function polling(paths: string[], interval: number): Extra["during"] {
  return async ({ admin }, signal) => {
    for (; !signal.aborted; await sleep(interval)) {
      for (const path of paths) {
        const response = await fetch(admin.url + path, { headers: { authorization: `Bearer ${admin.token}` } });
        assert.equal(response.status, 200, await response.text());
      }
    }
  };
}

async function tap({ admin }: SoharaPeer, signal: AbortSignal): Promise<void> {
  const headers = { authorization: `Bearer ${admin.token}` };
  const response = await fetch(`${admin.url}/admin/tap/webhook/hook?side=out`, { headers });
  assert.equal(response.status, 200);
  await response.body!.pipeTo(new WritableStream(), { signal }).catch(() => assert.ok(signal.aborted, "the tap broke"));
}
