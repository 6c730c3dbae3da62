// Draws everything that a job depends on from one seed: a flat table, a lookup table and nested events.

import { createHash } from "node:crypto";
import { type Random, seeded } from "../data.ts";
import * as kinds from "./columns.ts";
import {
  between,
  type Column,
  type Field,
  fieldName,
  type Group,
  list,
  pick,
  shuffled,
  type Values,
} from "./columns.ts";

/** A column of the nested events, and the groups that lead to it. */
export interface Path {
  groups: Group[];
  column: Column;
}

export type Schema = ReturnType<typeof drawSchema>;

export const LOOKUP_ROWS = 50_000;

const OTHER_KINDS: ((random: Random) => Values)[] = [
  (random) => kinds.integers(pick(random, [5, 600, 50_000])),
  (random) => kinds.largeIntegers(10_000_000, 1 + random(1e6)),
  (random) => kinds.categories(random, pick(random, [3, 20, 2000])),
  (random) => kinds.identifiers(random, pick(random, [50_000, 5_000_000])),
  kinds.amounts,
  kinds.measurements,
  kinds.booleans,
  kinds.timestamps,
  kinds.sentences,
];

export function drawSchema(seed: number, scale: number) {
  // Hashed, since the generator starts alike for seeds that are close.
  const random = seeded(createHash("sha256").update(String(seed)).digest().readInt32LE());
  const column = (values: Values, nulls = 0): Column => ({ ...values, name: fieldName(random), nulls });
  const sparse = (values: Values): Column => column(values, pick(random, [0, 0, 0, 10, 100, 400]));
  const other = (): Column => sparse(pick(random, OTHER_KINDS)(random));

  const firstKeys = pick(random, [10, 30, 100, 300]), groups = between(random, 10_000, 20_000);
  const firstId = pick(random, [1, 1, 100_000, 4_000_000_000]);
  const roles = {
    id: column(kinds.serials(random)),
    time: column(kinds.timestamps(random)),
    firstKey: column(kinds.categories(random, firstKeys)),
    secondKey: column(kinds.categories(random, Math.round(groups / firstKeys)), pick(random, [0, 0, 20])),
    rareKey: column(kinds.identifiers(random, pick(random, [4e6, 8e6, 30e6]))),
    // Up to a fifth of these have no row in the lookup table.
    foreignKey: column(kinds.integers(LOOKUP_ROWS + pick(random, [0, 1000, 12_500]), firstId)),
    quantity: column(kinds.integers(pick(random, [20, 1000, 50_000])), pick(random, [0, 0, 30])),
    amount: column(kinds.amounts(random), pick(random, [0, 0, 30])),
    message: sparse(kinds.sentences(random)),
  };
  const others = list(pick(random, [0, 0, 1, 1, 2, 2, 3, 4, 6, 12]), other);
  const columns = shuffled(random, [...Object.values(roles), ...others]);
  const rowsFor300Megabytes = 300e6 / columns.reduce((sum, column) => sum + meanBytes(column) + 1, 0);

  const key: Column = { ...roles.foreignKey, draw: (_, row) => row * 7919 % LOOKUP_ROWS };
  const details = [column(kinds.categories(random, 5000)), ...list(between(random, 1, 2), other)];
  const dialect = {
    lineEnd: random(6) ? "\n" : "\r\n",
    quotesAllText: random(6) === 0,
    isSpaced: random(3) === 0,
    isAscii: random(4) === 0,
  };
  return {
    ...roles,
    columns,
    rows: Math.ceil(scale * Math.max(2e6, Math.round(rowsFor300Megabytes / 1000) * 1000)),
    dialect,
    lookup: { key, details },
    events: drawEvents(random, columns, roles.quantity, roles.firstKey),
    /** The part of the quantities that a filter drops. */
    dropped: between(random, 10, 90) / 100,
    projected: shuffled(random, [
      roles.message,
      ...shuffled(random, columns.filter((column) => column !== roles.message)).slice(0, between(random, 2, 5)),
    ]),
    parquet: { codec: pick(random, ["snappy", "snappy", "zstd"]), groupRows: pick(random, [122_880, 122_880, 1e6]) },
    /** Decides which value each cell has. */
    cellSeed: random(2 ** 31),
  };
}

/** Spreads the table's columns over objects up to four deep. A third or so of the keys are optional. */
function drawEvents(random: Random, columns: Column[], quantity: Column, firstKey: Column) {
  const group = (): Group => ({ name: fieldName(random), fields: [], nulls: pick(random, [0, 0, 100, 300]) });
  const root: Group = { ...group(), nulls: 0 }, places: Group[][] = [[]];
  const add = (place: Group[], field: Field): void => {
    const { fields } = place.at(-1) ?? root;
    fields.splice(random(fields.length + 1), 0, field);
  };
  for (let count = between(random, 2, 4); count > 0; count--) {
    const parent = pick(random, places.filter((place) => place.length < 3)), child = group();
    add(parent, child);
    places.push([...parent, child]);
  }
  const items: Group = { ...group(), mostItems: between(random, 1, 3) };
  add([], items);
  places.push([items]);

  const isTested = (column: Column): boolean => column === quantity || column === firstKey;
  const place = (original: Column, groups: Group[]): Path => {
    const column = { ...original, nulls: isTested(original) || random(3) ? original.nulls : between(random, 50, 700) };
    add(groups, column);
    return { groups, column };
  };
  // Dealing the columns out in turn leaves no group empty.
  const paths = columns.filter((column) => !isTested(column)).map((each, i) => place(each, places[i % places.length]));
  return {
    root,
    quantity: place(quantity, pick(random, places.slice(1, -1))),
    firstKey: place(firstKey, []),
    projected: shuffled(random, paths).slice(0, between(random, 3, 6)),
    hasVaryingOrder: random(5) === 0,
  };
}

function meanBytes({ heads, tails, nulls }: Column): number {
  const mean = (texts: string[]): number => new TextEncoder().encode(texts.join("")).length / texts.length;
  return (mean(heads) + mean(tails)) * (1 - nulls / 1000);
}
