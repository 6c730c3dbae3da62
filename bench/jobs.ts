import type { Shape } from "./data.ts";
import type { Input } from "./inputs.ts";

/** One job, written for each tool. */
export interface Job extends Input {
  name: string;
  /** The output's extension. */
  to: string;
  /** The flow's steps, as YAML. */
  steps: string[];
  /** A query over the table `input`. */
  sql: string;
  /** Miller's verbs, for the jobs that it runs too. */
  miller?: string;
  /** The rows may come in any order. */
  isUnordered?: boolean;
}

interface Selection {
  shape: Shape;
  where: string;
  computed: [field: string, expression: string][];
  projected: string[];
}

const SELECTIONS: Selection[] = [
  {
    shape: "orders",
    where: "qty > 5 and status != 'refunded'",
    computed: [["total", "qty * price"], ["buyer", "upper(customer)"]],
    projected: ["id", "customer", "country", "price"],
  },
  { shape: "narrow", where: "x > 0", computed: [["z", "x * y"]], projected: ["id", "y"] },
  {
    shape: "wide",
    where: "c0 < 50000 and c6 != 'red'",
    computed: [["sum", "c2 + c7"]],
    projected: ["c0", "c11", "c22", "c39"],
  },
  {
    shape: "text",
    where: "stars >= 3",
    computed: [["town", "upper(city)"], ["score", "stars * 20"]],
    projected: ["id", "author", "review"],
  },
];

function inMiller(expression: string): string {
  return expression.replace(/'[^']*'|[a-z]\w*\(?/g, (token) => {
    const known: Record<string, string> = { and: "&&", "upper(": "toupper(" };
    return known[token] ?? (token.startsWith("'") ? `"${token.slice(1, -1)}"` : `$${token}`);
  });
}

const streaming = SELECTIONS.flatMap(({ shape, where, computed, projected }): Job[] => [
  {
    name: `${shape}: CSV, filter, map, JSONL`,
    shape,
    from: "csv",
    to: "jsonl",
    steps: [
      `{ type: filter, where: "${where}" }`,
      `{ type: map, expr: { ${computed.map(([name, expression]) => `${name}: "${expression}"`).join(", ")} } }`,
    ],
    sql: `select *, ${computed.map(([name, expression]) => `${expression} as ${name}`)} from input where ${where}`,
    miller: `filter '${inMiller(where)}' then put '${
      computed.map(([name, own]) => `$${name} = ${inMiller(own)}`).join("; ")
    }'`,
  },
  {
    name: `${shape}: JSONL, filter, project, CSV`,
    shape,
    from: "jsonl",
    to: "csv",
    steps: [`{ type: filter, where: "${where}" }`, `{ type: map, project: [${projected}] }`],
    sql: `select ${projected} from input where ${where}`,
    miller: `filter '${inMiller(where)}' then cut -o -f ${projected}`,
  },
]);

const overOrders = { shape: "orders", from: "csv", to: "csv" } as const;

const groupBy = (key: string, groups: string): Job => ({
  ...overOrders,
  name: `orders: group by, ${groups} groups`,
  steps: [`{ type: aggregate, group_by: ${key}, reduce: { n: count, revenue: "sum(qty * price)" } }`],
  sql: `select ${key}, count(*) as n, sum(qty * price) as revenue from input group by 1`,
  miller: `put '$t = $qty * $price' then stats1 -a count,sum -f t -g ${key} then rename t_count,n,t_sum,revenue`,
  isUnordered: true,
});

const sortBy = (key: string, flag: string): Job => ({
  ...overOrders,
  name: `orders: sort by ${key}`,
  steps: [`{ type: sort, by: [${key}] }`],
  sql: `select * from input order by ${key}, id`,
  miller: `sort ${flag} ${key}`,
});

const varied = (job: Job, name: string, changes: Partial<Job>): Job => ({
  ...job,
  name,
  miller: undefined,
  ...changes,
});
const tenfold = (job: Job) => varied(job, job.name.replace(":", " ×10:"), { form: "ten times over" });

const [fromCsv, fromJsonl] = streaming;
const formats = [
  ...(["1,000 rows", "100,000 rows", "quoted", "TSV", "gzip", "zstd"] as const)
    .map((form) => varied(fromCsv, `format in: ${form}`, { form })),
  varied(fromJsonl, "format in: JSON array", { form: "JSON array" }),
  ...["csv", "tsv", "json", "csv.gz", "csv.zst"].map((to) => varied(fromCsv, `format out: ${to}`, { to })),
];

export const JOBS: Job[] = [
  ...streaming,
  groupBy("country", "10"),
  groupBy("email", "20,000"),
  groupBy("id", "2,000,000"),
  ...[...streaming.slice(0, 2), groupBy("country", "10"), groupBy("email", "20,000")].map(tenfold),
  {
    ...overOrders,
    name: "orders: dedup",
    steps: ["{ type: dedup, keys: [email, country, qty] }"],
    sql: "select * from input qualify row_number() over (partition by email, country, qty order by id) = 1",
    miller: "head -n 1 -g email,country,qty",
    isUnordered: true,
  },
  {
    ...overOrders,
    name: "orders: dedup of whole records",
    steps: ["{ type: dedup }"],
    sql: "select distinct * from input",
    miller: "uniq -a",
    isUnordered: true,
  },
  {
    ...overOrders,
    name: "orders: lookup join",
    steps: ["{ kind: transform, type: join, with: products.csv, on: sku }"],
    sql: "select input.*, product, weight from input left join 'products.csv' using (sku)",
    miller:
      "join --ur -i csv -j sku -f products.csv then cut -o -f id,at,customer,email,country,status,sku,qty,price,product,weight",
    isUnordered: true,
  },
  sortBy("price", "-nf"),
  sortBy("email", "-f"),
  {
    ...overOrders,
    name: "orders: sort and take ten",
    steps: ["{ type: sort, by: [-price] }", "{ type: limit, count: 10 }"],
    sql: "select * from input order by price desc, id limit 10",
    miller: "sort -nr price then head -n 10",
  },
  ...formats,
];
