// Seeded tables of four shapes, each as CSV and as JSON Lines. They are written once and kept in bench/.work.

export const WORK = Deno.env.get("SOHARA_BENCH_DIR") ?? new URL("./.work", import.meta.url).pathname;

export type Random = (below: number) => number;
/** A number is given as its spelling in a one-item list, so that `12.50` keeps its zero. */
type Cell = string | [string | number] | null;

interface Table {
  rows: number;
  columns: Record<string, (random: Random, row: number) => Cell>;
}

const pick = (items: string[]) => (random: Random) => items[random(items.length)];
const money = (random: Random): Cell => [(random(50_000) / 100).toFixed(2)];
const two = (number: number) => String(number).padStart(2, "0");
const time = (random: Random) =>
  `2026-${two(1 + random(12))}-${two(1 + random(28))}T${two(random(24))}:${two(random(60))}:${two(random(60))}Z`;

const COUNTRIES = ["US", "DE", "FR", "JP", "BR", "IN", "GB", "CN", "ES", "IT"];
const FIRST = ["Ada", "Benjamin", "Chloe", "Dmitri", "Eve", "Farouk", "Grace", "Hiroshi", "Ines", "Jo"];
const LAST = ["Li", "Okafor", "Smith", "Fernandez", "Novak", "Petit", "Abernathy", "Khan"];
const WORDS = "größer été niño 東京 удобно fast cheap broken, fine, really 配送が早い would buy again 👍 a the".split(
  " ",
);

function sentence(random: Random): string {
  const words = Array.from({ length: 4 + random(14) }, () => pick(WORDS)(random));
  if (random(5) === 0) words[1] = `"${words[1]}"`;
  if (random(10) === 0) words[2] += "\n";
  return words.join(" ");
}

const WIDE_KINDS: Table["columns"][string][] = [
  (random) => [random(100_000)],
  pick(["red", "green", "blue", "ultraviolet", "n"]),
  money,
  (random) => random(10) ? [random(100)] : null,
  (random) => `K${random(1e6).toString(36)}`,
];

const TABLES = {
  orders: {
    rows: 2_000_000,
    columns: {
      id: (_, row) => [row + 1],
      at: time,
      customer: (random) => `${pick(FIRST)(random)} ${pick(LAST)(random)}`,
      email: (random) => `user${random(20_000)}@example.com`,
      country: pick(COUNTRIES),
      status: pick(["paid", "pending", "refunded", "shipped"]),
      sku: (random) => `SKU-${random(10_000)}`,
      qty: (random) => [1 + random(20)],
      price: money,
    },
  },
  narrow: {
    rows: 5_000_000,
    columns: {
      id: (_, row) => [row + 1],
      sensor: (random) => [random(500)],
      x: (random) => [((random(200_000) - 100_000) / 1000).toFixed(3)],
      y: (random) => [(random(1_000_000) / 10_000).toFixed(4)],
    },
  },
  wide: {
    rows: 2_000_000,
    columns: Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`c${i}`, WIDE_KINDS[i % WIDE_KINDS.length]])),
  },
  text: {
    rows: 2_000_000,
    columns: {
      id: (_, row) => [row + 1],
      author: (random) => `${pick(["Müller", "García", "佐藤", "Иванов", "O'Neil"])(random)}, ${pick(FIRST)(random)}`,
      city: pick(["Zürich", "São Paulo", "東京", "Москва", "New York, NY", "Paris"]),
      stars: (random) => [1 + random(5)],
      review: sentence,
    },
  },
} satisfies Record<string, Table>;

export type Shape = keyof typeof TABLES;

/** The path of the table's file, which is made if it is missing. */
export function dataFile(shape: Shape, format: "csv" | "jsonl"): string {
  const { rows, columns }: Table = TABLES[shape];
  const names = Object.keys(columns), makers = Object.values(columns);
  return cached(`${shape}.${format}`, function* () {
    const random = seeded(names.length);
    if (format === "csv") yield names.join(",");
    for (let row = 0; row < rows; row++) {
      const cells = makers.map((make) => make(random, row));
      yield format === "csv"
        ? cells.map(csvCell).join(",")
        : `{${cells.map((cell, i) => `"${names[i]}":${Array.isArray(cell) ? cell[0] : JSON.stringify(cell)}`)}}`;
    }
  });
}

/** A lookup table for the orders' `sku`. */
export function productsFile(): string {
  return cached("products.csv", function* () {
    yield "sku,product,weight";
    for (let sku = 0; sku < 10_000; sku++) yield `SKU-${sku},Product ${sku.toString(36)},${sku % 977}`;
  });
}

function csvCell(cell: Cell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  return /[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
}

export function seeded(state: number): Random {
  return (below) => {
    state = Math.imul(state, 1664525) + 1013904223 | 0;
    return Math.floor((state >>> 0) / 2 ** 32 * below);
  };
}

function cached(name: string, lines: () => Iterable<string>): string {
  const path = `${WORK}/${name}`;
  Deno.mkdirSync(WORK, { recursive: true });
  if (Array.from(Deno.readDirSync(WORK)).some((entry) => entry.name === name)) return path;
  console.error(`writing ${name}`);
  let text = "";
  Deno.writeTextFileSync(`${path}.part`, "");
  for (const line of lines()) {
    if ((text += line + "\n").length < 2 ** 22) continue;
    Deno.writeTextFileSync(`${path}.part`, text, { append: true });
    text = "";
  }
  Deno.writeTextFileSync(`${path}.part`, text, { append: true });
  Deno.renameSync(`${path}.part`, path);
  return path;
}
