// Sums up the measurements of all seeds as Markdown tables.

import { type Measurement, median } from "../measure.ts";
import { printRow } from "../report.ts";
import { ALL_JOBS } from "./all_jobs.ts";

/** One job on one seed, by each tool that ran it. */
export interface Sample {
  job: string;
  seed: number;
  by: Record<string, Measurement & { outputBytes: number }>;
}

/** A column's heading, the tools that it needs, and its cell for the samples of one job. */
type TableColumn = [heading: string, tools: string[], cell: (samples: Sample[]) => string];

const PEERS = ["duckdb", "polars"];
const TITLES: Record<string, string> = { sohara: "Sohara", duckdb: "DuckDB", polars: "Polars" };

const middle = (samples: Sample[], figure: (sample: Sample) => number): string =>
  median(samples.map(figure)).toFixed(2);

const peak = (samples: Sample[], tool: string): string =>
  Math.max(...samples.map(({ by }) => by[tool].megabytes)).toFixed(0);

/** How many times as fast as the faster peer Sohara is. `allowance` is taken off the time of Polars. */
function speedup({ by }: Sample, figure: "seconds" | "cpuSeconds" = "seconds", allowance = 0): number {
  const times = PEERS.filter((peer) => by[peer]).map((peer) => by[peer][figure] - (peer === "polars" ? allowance : 0));
  return Math.min(...times) / by.sohara[figure];
}

function worstSpeedup(samples: Sample[]): string {
  const worst = samples.reduce((a, b) => speedup(b) < speedup(a) ? b : a);
  return `${speedup(worst).toFixed(2)} (${worst.seed})`;
}

/** Sohara's output over the smaller of the peers', which shows whether speed was bought by compressing less. */
function relativeSize({ by }: Sample): number {
  return by.sohara.outputBytes / Math.min(...PEERS.filter((peer) => by[peer]).map((peer) => by[peer].outputBytes));
}

function pipeColumn(heading: string, file: string, pipe: string): TableColumn {
  return [heading, [file, pipe], (samples) => middle(samples, ({ by }) => by[pipe].seconds / by[file].seconds)];
}

export function printTables(samples: Sample[], tools: string[], pythonSeconds: number): void {
  const compared = ["sohara", tools.find((tool) => PEERS.includes(tool)) ?? "a peer"];
  const each = (unit: string, cell: (samples: Sample[], tool: string) => string): TableColumn[] =>
    tools.map((tool) => [`${TITLES[tool] ?? tool}, ${unit}`, [tool], (samples) => cell(samples, tool)]);
  const tables: TableColumn[][] = [
    [
      ...each("s", (samples, tool) => middle(samples, ({ by }) => by[tool].seconds)),
      ["Median ratio", compared, (samples) => middle(samples, (sample) => speedup(sample))],
      ["Worst (seed)", compared, worstSpeedup],
      [
        "Without Python's start",
        ["sohara", "polars"],
        (samples) => middle(samples, (sample) => speedup(sample, "seconds", pythonSeconds)),
      ],
      pipeColumn("Pipe ÷ file", "sohara", "pipe"),
      pipeColumn("The same in gzip", "gzip", "gzip-pipe"),
      pipeColumn("The same in zstd", "zstd", "zstd-pipe"),
    ],
    [
      ...each("CPU s", (samples, tool) => middle(samples, ({ by }) => by[tool].cpuSeconds)),
      ["CPU ratio", compared, (samples) => middle(samples, (sample) => speedup(sample, "cpuSeconds"))],
      ...each("peak MB", peak),
      ["Output ÷ the smaller peer's", compared, (samples) => middle(samples, relativeSize)],
    ],
  ];
  for (const table of tables) {
    const columns = table.filter(([, needed]) => needed.every((tool) => tools.includes(tool)));
    console.log();
    printRow(["Job", ...columns.map(([heading]) => heading)], true);
    for (const [job, own] of Map.groupBy(samples, ({ job }) => job)) {
      printRow([ALL_JOBS[job].title, ...columns.map(([, , cell]) => cell(own))]);
    }
  }
}
