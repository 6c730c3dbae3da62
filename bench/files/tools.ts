// The command that does a task, for each tool and for each way of feeding Sohara.

import { extname } from "node:path";
import { METERED, quote } from "../measure.ts";
import { SOHARA } from "../report.ts";
import type { Compression, Inputs } from "./inputs.ts";
import type { Task } from "./jobs.ts";
import { duckdb, duckdbScan, polars, polarsScan, polarsSink } from "./peers.ts";

export interface Run {
  task: Task;
  inputs: Inputs;
  /** The path of the task's flow. */
  flow: string;
  output: string;
}

function sohara(isPiped: boolean, compression?: Compression): (run: Run) => string {
  return ({ task, inputs, flow, output }) => {
    const input = quote(inputs.path(task.input, compression));
    const command = `${METERED} ${SOHARA} run ${quote(flow)} -o ${output} --quiet`;
    if (!isPiped) return `${command} ${input}`;
    const unpacking = compression ? ` --set stdin.compression=${compression}` : "";
    return `cat ${input} | ${command} --from ${extname(task.input).slice(1)}${unpacking}`;
  };
}

export const TOOLS: Record<string, (run: Run) => string> = {
  "sohara": sohara(false),
  "duckdb": ({ task, inputs, output }) => {
    const query = `with input as (from ${duckdbScan(inputs.path(task.input), task.fields)}) ${task.sql}`;
    // DuckDB takes a CSV file that it has not sampled for a tiny one, and would choose a nested loop for an as-of join.
    const setting = `set preserve_insertion_order = ${task.ordered.length > 0}; set asof_loop_join_threshold = 0`;
    return `${METERED} ${duckdb(`${setting}; copy (${query}) to '${output}'`)}`;
  },
  "polars": ({ task, inputs, output }) => {
    const scan = polarsScan(inputs.path(task.input), task.fields);
    return `${METERED} ${polars(`${scan}${task.polars}.${polarsSink(output, task.ordered.length > 0)}`)}`;
  },
  "pipe": sohara(true),
  "gzip": sohara(false, "gzip"),
  "gzip-pipe": sohara(true, "gzip"),
  "zstd": sohara(false, "zstd"),
  "zstd-pipe": sohara(true, "zstd"),
};
