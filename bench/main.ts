// Runs each job as a whole process beside DuckDB and Miller, checks that the outputs agree, and prints a table.
// It needs duckdb, mlr and GNU time.
// Usage: deno task bench [--rounds N] [--no-miller] [--no-check] [words that a job's name must hold]
import { parseArgs } from "node:util";
import { assertAgree } from "./agree.ts";
import { dataFile, productsFile, WORK } from "./data.ts";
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

function tenfold(table: string, format: Job["from"]): string {
  const name = `tenfold.${format}`, firstRow = format === "csv" ? 2 : 1;
  shell(`test -f ${name} || { cat ${table}; for i in $(seq 9); do tail -n +${firstRow} ${table}; done; } > ${name}`);
  return quote(name);
}

function compare(job: Job): void {
  const table = quote(dataFile(job.shape, job.from)), input = job.isTenfold ? tenfold(table, job.from) : table;
  const flow = flowFile("job", job.steps);
  const outputs = ["sohara", "piped", "duckdb", "miller"].map((tool) => `out/${tool}.${job.to}`);
  const clear = (index: number) => shell(`rm -f ${outputs[index]}`);
  const sql = `copy (with input as (from ${input}) ${job.sql}) to '${outputs[2]}'`;
  const [file, pipe, duckdb] = measure(
    [
      `${METERED} ${SOHARA} run ${flow} ${input} -o ${outputs[0]} --quiet`,
      `cat ${input} | ${METERED} ${SOHARA} run ${flow} -o ${outputs[1]} --quiet`,
      `${METERED} duckdb -c ${quote(sql)}`,
    ],
    rounds,
    clear,
  );
  const [miller] = flags.miller && !job.isTenfold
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
