// Small flows that are served beside the main one, for the triggers whose events are not records that somebody sent.
// Each writes what it gets to a file.
import type { Cluster } from "./cluster.ts";
import type { FlowFile } from "./flow_files.ts";
import { deliverFile, INBOX, LOG, logRow } from "./input_files.ts";
import { sleep } from "./machine.ts";
import type { Step, Trigger } from "./parts/mod.ts";

type Line = Record<string, unknown>;

interface Watcher {
  file: FlowFile;
  /** Gives it an event. `count` numbers these from 1. */
  poke?(cluster: Cluster, count: number): Promise<unknown>;
  /** What must be in the file once each, after so many pokes. */
  expected?(lines: Line[], pokes: number): string[];
  /** What a line is called among those. */
  nameOf?(line: Line): string;
}

export const WATCHER = "watcher";
const PERIOD = 2000;

function file(triggers: Omit<Trigger, "id">[], first: Step[] = [], settings?: object): FlowFile {
  return {
    name: WATCHER,
    triggers: triggers.map((trigger, index) => ({ id: `on-${index}`, ...trigger } as Trigger)),
    steps: [...first, { id: WATCHER, kind: "sink", type: "file", path: `out/${WATCHER}/all.jsonl` }],
    settings,
  };
}

const eachPoke = (_: Line[], pokes: number) => Array.from({ length: pokes }, (_, index) => String(index + 1));
const wholeRow = ({ count, text }: Line) => text === "first half" ? String(count) : `${count} ${text}`;

export const WATCHERS: Record<string, Watcher> = {
  cron: {
    file: file([{ type: "cron", every: `${PERIOD}ms`, catch_up: "all", overlap: "queue" }]),
    expected(lines) {
      const times = lines.map(({ scheduled_at }) => Date.parse(String(scheduled_at))), all = [];
      for (let time = Math.min(...times); time <= Math.max(...times); time += PERIOD) all.push(String(time));
      return all;
    },
    nameOf: ({ scheduled_at }) => String(Date.parse(String(scheduled_at))),
  },
  configuration: {
    file: file([{ type: "configuration", key: "count" }], [], { vars: { count: 0 } }),
    poke: (cluster, count) => cluster.admin("PUT", `/vars/${WATCHER}/count`, count),
    expected: eachPoke,
    nameOf: (line) => String(line.new),
  },
  manual: {
    file: file([], [{ id: "by-hand", kind: "source", type: "manual" }]),
    poke: (cluster, count) => cluster.admin("POST", `/triggers/${WATCHER}/by-hand/fire`, { count }, String(count)),
    expected: eachPoke,
    nameOf: ({ count }) => String(count),
  },
  clients: {
    file: file([{ type: "stream:join" }, { type: "stream:leave" }], [
      { id: "show", kind: "sink", type: "stream", stream: "clients", item: "${peer}", public: true },
    ]),
    async poke(cluster) {
      const client = new AbortController(), { web } = await cluster.addresses(0);
      await fetch(`${web}/streams/clients/default`, { signal: client.signal }).catch(() => {});
      cluster.inBackground(sleep(300).then(() => client.abort()));
    },
    // Nobody is told that a join is stored, so a server that is ending may miss one.
    expected: (lines) => [...new Set(lines.flatMap(({ event, peer }) => [`${event} ${peer}`, `leave ${peer}`]))],
    nameOf: ({ event, peer }) => `${event} ${peer}`,
  },
  follow: {
    file: file([], [{ id: "tail", kind: "source", type: "file", path: LOG, follow: true }]),
    poke: ({ folder }, count) => logRow(folder, count),
    expected: eachPoke,
    nameOf: wholeRow,
  },
  arrivals: {
    file: file([{ type: "file", path: INBOX, done: `${INBOX}/done`, failed: "failed", settle: "1s" }]),
    poke: ({ folder }, count) => deliverFile(folder, count),
    expected: eachPoke,
    nameOf: wholeRow,
  },
  // Their events may be lost, so they are only run beside the others.
  subscribe: { file: file([{ type: "subscribe", topic: "news" }]) },
  log: { file: file([{ type: "log", level: "warn" }]) },
  trace: { file: file([{ type: "trace" }]) },
};
