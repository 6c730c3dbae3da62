// Runs each job as a whole process beside DuckDB and Miller, checks that the outputs agree, and prints a table.
// It needs duckdb, mlr, zstd and GNU time.
// Usage: deno task bench [--rounds N] [--no-miller] [--no-check] [words that a job's name must hold]
import { parseArgs } from "node:util";
import { assertAgree } from "./agree.ts";
import { productsFile, WORK } from "./data.ts";
import { inputFile } from "./inputs.ts";
import { type Job, JOBS } from "./jobs.ts";
import { measure, METERED, quote, shell } from "./measure.ts";
import { flowFile, printRow, SOHARA } from "./report.ts";
import { VARIATIONS } from "./variations.ts";

const { values: flags, positionals: words } = parseArgs({
  allowPositionals: true,
  allowNegative: true,
  options: {
    rounds: { type: "string", default: "5" },
    miller: { type: "boolean", default: true },
    check: { type: "boolean", default: true },
  },
});
const rounds = Number(flags.rounds);
const isChosen = ({ name }: { name: string }) => words.every((word) => name.includes(word));

/** A pipe has no name to tell these. */
const PIPE_FLAGS = { TSV: "--from tsv", gzip: "--set stdin.compression=gzip", zstd: "--set stdin.compression=zstd" };

const COPY_OPTIONS: Record<string, string> = { tsv: "(delimiter '\t')", json: "(array true)" };

function compare(job: Job): void {
  const input = inputFile(job), pipeFlags = PIPE_FLAGS[job.form as keyof typeof PIPE_FLAGS] ?? "";
  const flow = flowFile("job", job.steps);
  const outputs = ["sohara", "piped", "duckdb", "miller"].map((tool) => `out/${tool}.${job.to}`);
  const clear = (index: number) => shell(`rm -f ${outputs[index]}`);
  const sql = `copy (with input as (from ${input}) ${job.sql}) to '${outputs[2]}' ${COPY_OPTIONS[job.to] ?? ""}`;
  const [file, pipe, duckdb] = measure(
    [
      `${METERED} ${SOHARA} run ${flow} ${input} -o ${outputs[0]} --quiet`,
      `cat ${input} | ${METERED} ${SOHARA} run ${flow} ${pipeFlags} -o ${outputs[1]} --quiet`,
      `${METERED} duckdb -c ${quote(sql)}`,
    ],
    rounds,
    clear,
  );
  const [miller] = flags.miller && job.miller
    ? measure([`${METERED} mlr --i${job.from} --o${job.to} ${job.miller} ${input} > ${outputs[3]}`], 1, () => clear(3))
    : [];
  if (flags.check) {
    shell(`cmp ${outputs[0]} ${outputs[1]}`);
    for (const peer of outputs.slice(2, miller ? 4 : 3)) assertAgree(outputs[0], peer, job.isUnordered ?? false);
  }
  const ratio = (seconds?: number) => seconds ? `${(seconds / file.seconds).toFixed(1)}×` : "";
  printRow([
    job.name,
    file.seconds.toFixed(3),
    duckdb.seconds.toFixed(3),
    ratio(duckdb.seconds),
    ratio(miller?.seconds),
    `${pipe.seconds < file.seconds ? "" : "+"}${Math.round(100 * (pipe.seconds / file.seconds - 1))}%`,
    `${Math.round(file.megabytes)} / ${Math.round(pipe.megabytes)}`,
  ]);
}

productsFile();
Deno.mkdirSync(`${WORK}/out`, { recursive: true });
if (JOBS.some(isChosen)) {
  printRow(["Job", "Sohara, s", "DuckDB, s", "× DuckDB", "× Miller", "From a pipe", "Peak MB, file / pipe"], true);
  for (const job of JOBS.filter(isChosen)) compare(job);
}
if (VARIATIONS.some(isChosen)) {
  console.log();
  printRow(["Variation", "Base, s", "Varied, s", "Ratio", "Peak MB, base / varied"], true);
  for (const { name, commands } of VARIATIONS.filter(isChosen)) {
    const [base, varied] = measure(commands(), rounds, () => shell("rm -rf out/* .sohara"));
    const memory = `${Math.round(base.megabytes)} / ${Math.round(varied.megabytes)}`;
    printRow([
      name,
      base.seconds.toFixed(3),
      varied.seconds.toFixed(3),
      (varied.seconds / base.seconds).toFixed(2),
      memory,
    ]);
  }
}
Deno.removeSync(`${WORK}/out`, { recursive: true });
