// A fixed table of 2,000,000 orders, for the benchmarks whose flows name its columns.

import { seeded } from "./data.ts";
import { type Column, integers, list, sentences, timestamps, type Values } from "./files/columns.ts";
import { writeOnce } from "./files/inputs.ts";
import { writeCsv } from "./files/write.ts";
import { DATA } from "./measure.ts";

const ROWS = 2_000_000, PRODUCTS = 10_000;

const texts = (tails: string[], heads = [""]): Values => ({ type: "text", heads, tails });
const inOrder = (values: Values): Values => ({ ...values, draw: (_, row) => row });
const skus = (): Values => texts(list(PRODUCTS, (i) => `SKU-${i}`));

function table(name: string, rows: number, columns: () => Record<string, Values>): string {
  return writeOnce(`${DATA}/${name}`, (path) => {
    const named = Object.entries(columns()).map(([name, values]): Column => ({ ...values, name, nulls: 0 }));
    writeCsv(path, named, rows, { lineEnd: "\n", quotesAllText: false }, rows);
  });
}

export const ordersFile = (): string =>
  table("orders.csv", ROWS, () => ({
    id: inOrder(integers(ROWS, 1)),
    at: { ...timestamps(seeded(1)), draw: undefined },
    customer: texts(["Li", "Okafor", "Smith", "Fernandez", "Petit"], ["Ada ", "Benjamin ", "Chloe ", "Ines ", "Jo "]),
    email: texts(list(20_000, (i) => `user${i}@example.com`)),
    country: texts(["US", "DE", "FR", "JP", "BR", "IN", "GB", "CN", "ES", "IT"]),
    status: texts(["paid", "pending", "refunded", "shipped"]),
    sku: skus(),
    qty: integers(20, 1),
    price: { type: "float", heads: [""], tails: list(50_000, (cents) => (cents / 100).toFixed(2)) },
  }));

/** A lookup table for the orders' `sku`. */
export const productsFile = (): string =>
  table("products.csv", PRODUCTS, () => ({
    sku: inOrder(skus()),
    product: texts(list(PRODUCTS, (i) => `Product ${i.toString(36)}`)),
    weight: integers(1000),
  }));

/** Free text with escapes and letters that are not ASCII. */
export const reviewsFile = (): string =>
  table("reviews.csv", ROWS, () => ({ id: inOrder(integers(ROWS, 1)), review: sentences(seeded(2)) }));
