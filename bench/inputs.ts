import { dataFile, type Shape } from "./data.ts";
import { quote, shell } from "./measure.ts";

/** Each gives a file's name, and a command that prints it from the table's own file. */
const FORMS = {
  "ten times over": (table, format) => [
    `tenfold.${format}`,
    `cat ${table}; for i in $(seq 9); do tail -n +${format === "csv" ? 2 : 1} ${table}; done`,
  ],
  "1,000 rows": (table) => ["1000.csv", `head -1001 ${table}`],
  "100,000 rows": (table) => ["100000.csv", `head -100001 ${table}`],
  "quoted": (table) => ["quoted.csv", `sed 's/[^,]*/"&"/g' ${table}`],
  "TSV": (table) => ["tabs.tsv", `tr , '\\t' < ${table}`],
  "JSON array": (table) => ["array.json", `sed '1s/^/[/; $!s/$/,/; $s/$/]/' ${table}`],
  "gzip": (table) => ["packed.csv.gz", `gzip -c ${table}`],
  "zstd": (table) => ["packed.csv.zst", `zstd -c ${table}`],
} satisfies Record<string, (table: string, format: string) => [name: string, command: string]>;

/** A table, perhaps in another size or format. */
export interface Input {
  shape: Shape;
  from: "csv" | "jsonl";
  form?: keyof typeof FORMS;
}

/** The input's path, quoted for a shell. The file is made if it is missing. */
export function inputFile({ shape, from, form }: Input): string {
  const table = quote(dataFile(shape, from));
  if (!form) return table;
  const [ending, command] = FORMS[form](table, from), name = quote(`${shape}-${ending}`);
  shell(`test -f ${name} || { { ${command}; } > part && mv part ${name}; }`);
  return name;
}
