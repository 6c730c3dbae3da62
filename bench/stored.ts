// Times the commands on many stored records: deno task bundle && deno run -A bench/stored.ts [COUNT…]
import { measure, METERED, shell } from "./measure.ts";
import { flowFile, printRow, SOHARA } from "./report.ts";

const OUT = "{ kind: sink, type: file, path: stored.csv }";

for (const count of Deno.args.length > 0 ? Deno.args.map(Number) : [100_000]) {
  shell(`rm -rf stored-data; { echo id,amount; seq ${count} | sed 's/$/,19.90/'; } > stored-in.csv`);
  const time = (name: string, words: string) => {
    const [{ seconds, megabytes }] = measure([`${METERED} ${SOHARA} ${words} --data stored-data`], 1, () => {});
    printRow([name, seconds.toFixed(2), megabytes.toFixed(0)]);
  };
  const expectAll = () => {
    const written = Number(shell("tail -n +2 stored.csv | sort -u | wc -l"));
    if (written !== count) throw new Error(`${written} of ${count} records were written`);
  };
  const letters = (test: string) => flowFile("letters", [`{ type: assert, expect: ${test}, on_error: continue }`, OUT]);
  const approvals = flowFile("approvals", ['{ type: approve, title: "Pay ${amount}", timeout: 30d }', OUT]);

  printRow([`${count} records`, "seconds", "peak MB"], true);
  time("store dead letters", `run ${letters("id < 0")} stored-in.csv`);
  time("list a page", "dead-letters letters.yaml");
  time("retry all", `dead-letters ${letters("id > 0")} retry --all`);
  expectAll();
  time("store approvals", `run ${approvals} stored-in.csv`);
  time("list a page", `approvals ${approvals}`);
  time("approve all", `approve ${approvals} --all --as ana`);
  expectAll();
}
