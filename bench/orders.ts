// A fixed table of 2,000,000 orders, for the benchmarks whose flows name its columns.

import { seeded } from "./data.ts";
import { type Column, integers, list, sentences, timestamps, type Values } from "./files/columns.ts";
import { writeOnce } from "./files/inputs.ts";
import { writeCsv, writeJsonLines } from "./files/write.ts";
import { DATA } from "./measure.ts";

const ROWS = 2_000_000, PRODUCTS = 10_000;

const texts = (tails: string[], heads = [""]): Values => ({ type: "text", heads, tails });
const inOrder = (values: Values): Values => ({ ...values, draw: (_, row) => row });
const skus = (): Values => texts(list(PRODUCTS, (i) => `SKU-${i}`));
const prices = (): Values => ({ type: "float", heads: [""], tails: list(50_000, (cents) => (cents / 100).toFixed(2)) });

const named = (columns: Record<string, Values>): Column[] =>
  Object.entries(columns).map(([name, values]) => ({ ...values, name, nulls: 0 }));

function table(name: string, rows: number, columns: () => Record<string, Values>): string {
  return writeOnce(`${DATA}/${name}`, (path) => {
    writeCsv(path, named(columns()), rows, { lineEnd: "\n", quotesAllText: false }, rows);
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
    price: prices(),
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

/** What a web server's log has: a URL, a line of logfmt and a token in base64. */
export const requestsFile = (): string =>
  table("requests.csv", ROWS, () => ({
    url: texts(
      list(5000, (i) => `items/${i}?q=tea+cup%20${i % 97}&page=${i % 9}`),
      list(50, (i) => `https://shop${i}.example.com/`),
    ),
    line: texts(
      list(5000, (i) => `path=/items/${i} status=${i % 9 ? 200 : 404} ms=${i % 700}`),
      ['level=info msg="request done" ', 'level=warn msg="slow reply" '],
    ),
    token: texts(list(20_000, (i) => btoa(`user${i}@example.com`))),
  }));

/** Orders in JSON Lines, each with up to five items and an object of tags. */
export const cartsFile = (): string =>
  writeOnce(`${DATA}/carts.jsonl`, (path) => {
    const items = named({ sku: skus(), qty: integers(20, 1), price: prices() });
    const tags = named({ shop: texts(["north", "south", "web"]), payment: texts(["card", "cash", "invoice"]) });
    const groups = [{ name: "items", fields: items, nulls: 0, mostItems: 5 }, { name: "tags", fields: tags, nulls: 0 }];
    const dialect = { isSpaced: false, isAscii: false };
    writeJsonLines(path, [...named({ id: inOrder(integers(ROWS, 1)) }), ...groups], ROWS, dialect, ROWS);
  });
