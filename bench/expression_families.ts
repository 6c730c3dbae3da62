// What expressions.ts measures.

import type { Type } from "./files/columns.ts";

export interface Family {
  input: "orders" | "text" | "requests" | "carts";
  /** Each result with its type, as an expression, in SQL where that differs, and in Polars if that is measured. */
  results: [type: Type, expression: string, sql?: string, polars?: string][];
  /** A step that goes first. */
  before?: string;
}

const one = (input: Family["input"], result: Family["results"][number]): Family => ({ input, results: [result] });

const item = (field: string): string => `pl.element().struct["${field}"]`;
const LARGE_ITEMS = "list_filter(items, lambda i: i.qty > 10)";

/** DuckDB has no HMAC, so it is given the two blocks that are made from the key. */
const maskedKey = (mask: number): string =>
  `unhex('${new TextEncoder().encode("key".padEnd(64, "\0")).map((byte) => byte ^ mask).toHex()}')`;

export const FAMILIES: Record<string, Family> = {
  "Short text": {
    input: "orders",
    results: [["text", "upper(customer)"], ["text", "substr(sku, 4)", "substr(sku, 5)"], [
      "boolean",
      "starts_with(email, 'user1')",
    ]],
  },
  "Long text, not ASCII": {
    input: "text",
    results: [["boolean", "contains(lower(review), 'ab')"], ["integer", "len(review)"]],
  },
  "Regular expressions": {
    input: "orders",
    results: [
      ["text", "extract(email, '^([a-z]+[0-9]+)@')", "regexp_extract(email, '^([a-z]+[0-9]+)@', 1)"],
      ["boolean", "customer matches '^[A-E].*(i|r)$'", "regexp_matches(customer, '^[A-E].*(i|r)$')"],
    ],
  },
  "Split, replace, template": {
    input: "orders",
    results: [
      ["text", "split(customer, ' ')[1]", "split_part(customer, ' ', 2)"],
      ["text", "replace(email, '.com', '.org')"],
      ["text", "'${country}-${sku}-${qty}'", "concat(country, '-', sku, '-', qty)"],
    ],
  },
  "Dates": {
    input: "orders",
    results: [
      ["text", "format_date(at, '%d/%m/%Y %Hh')", `strftime("at"::timestamp, '%d/%m/%Y %Hh')`],
      ["timestamp", "date_add(at, 30, 'days')", `"at"::timestamp + interval 30 days`],
    ],
  },
  "Time zones": {
    input: "orders",
    results: [[
      "text",
      "format_date(at, '%d %b %H:%M', 'America/New_York')",
      `strftime("at" at time zone 'America/New_York', '%d %b %H:%M')`,
    ]],
  },
  "Rounding, conversions": {
    input: "orders",
    results: [["float", "round(qty * price / 7, 2)"], ["integer", "int(price)", "trunc(price)::int"], [
      "text",
      "str(qty)",
      "qty::varchar",
    ]],
  },
  "Decimals": {
    input: "orders",
    before: "{ type: schema, columns: [{ name: price, type: decimal }] }",
    results: [["float", "round(price * qty * 1.19, 2)", "round(price::decimal(9, 2) * qty::int * 1.19, 2)"]],
  },
  "Lists, conditions": {
    input: "orders",
    results: [
      ["boolean", "country in ['DE', 'FR', 'ES', 'IT']"],
      [
        "text",
        "price > 400 ? 'high' : status == 'paid' ? 'paid' : 'low'",
        "case when price > 400 then 'high' when status = 'paid' then 'paid' else 'low' end",
      ],
      ["integer", "max(qty, 10)", "greatest(qty, 10)"],
    ],
  },
  "map": one("carts", [
    "float",
    "sum(map(items, i => i.qty * i.price))",
    "coalesce(list_sum([i.qty * i.price for i in items]), 0)",
    `c("items").list.eval(${item("qty")} * ${item("price")}).list.sum()`,
  ]),
  "filter": one("carts", [
    "integer",
    "len(filter(items, i => i.qty > 10))",
    `len(${LARGE_ITEMS})`,
    `c("items").list.filter(${item("qty")} > 10).list.len()`,
  ]),
  "find": one("carts", [
    "text",
    "find(items, i => i.qty > 10).sku",
    `${LARGE_ITEMS}[1].sku`,
    `c("items").list.filter(${item("qty")} > 10).list.first().struct["sku"]`,
  ]),
  "any": one("carts", [
    "boolean",
    "any(items, i => i.qty > 10)",
    `len(${LARGE_ITEMS}) > 0`,
    `c("items").list.eval(${item("qty")} > 10).list.any()`,
  ]),
  "all": one("carts", [
    "boolean",
    "all(items, i => i.qty > 10)",
    `len(${LARGE_ITEMS}) = len(items)`,
    `c("items").list.eval(${item("qty")} > 10).list.all()`,
  ]),
  "sort_by": one("carts", [
    "float",
    "sort_by(items, i => i.price)[0].price",
    "list_sort([{price: i.price, item: i} for i in items])[1].item.price",
    `c("items").list.eval(pl.element().sort_by(${item("price")})).list.first().struct["price"]`,
  ]),
  "unique": one("carts", [
    "integer",
    "len(unique(items, i => i.qty))",
    "list_unique([i.qty for i in items])",
    `c("items").list.eval(${item("qty")}).list.n_unique()`,
  ]),
  "to_entries, from_entries": one("carts", [
    "text",
    "from_entries(to_entries(tags)).shop",
    "map_from_entries(map_entries(tags::map(varchar, varchar)))['shop']",
  ]),
  "regex_replace": one("orders", [
    "text",
    "regex_replace(email, '([0-9]+)@', '-$1@')",
    "regexp_replace(email, '([0-9]+)@', '-\\1@', 'g')",
    'c("email").str.replace_all("([0-9]+)@", "-${1}@")',
  ]),
  "captures": one("orders", [
    "text",
    "captures(email, '^(?<user>[^@]+)@(?<host>.+)').user",
    "regexp_extract(email, '^([^@]+)@(.+)', ['user', 'host']).user",
    'c("email").str.extract_groups("^(?<user>[^@]+)@(?<host>.+)").struct["user"]',
  ]),
  "sqrt": one("orders", ["float", "sqrt(price)", undefined, 'c("price").sqrt()']),
  "pow": one("orders", ["float", "pow(price, 1.5)", undefined, 'c("price").pow(1.5)']),
  "exp": one("orders", ["float", "exp(price / 100)", undefined, '(c("price") / 100).exp()']),
  "ln": one("orders", ["float", "ln(price + 1)", undefined, '(c("price") + 1).log()']),
  "log10": one("orders", ["float", "log10(price + 1)", undefined, '(c("price") + 1).log10()']),
  "format_number": one("orders", ["text", "format_number(qty * price, 2)", "format('{:,.2f}', qty * price)"]),
  "date_trunc": one("orders", [
    "timestamp",
    "date_trunc(at, 'month')",
    `date_trunc('month', "at"::timestamp)::date`,
    'c("at").str.to_datetime(time_zone="UTC").dt.truncate("1mo").dt.date()',
  ]),
  "date_trunc in a zone": one("orders", [
    "timestamp",
    "date_trunc(at, 'week', 'Europe/Berlin')",
    `date_trunc('week', "at" at time zone 'Europe/Berlin')::date`,
    'c("at").str.to_datetime(time_zone="UTC").dt.convert_time_zone("Europe/Berlin").dt.date().dt.truncate("1w")',
  ]),
  "base64_encode": one("orders", [
    "text",
    "base64_encode(email)",
    "to_base64(encode(email))",
    'c("email").str.encode("base64")',
  ]),
  "base64_decode": one("requests", [
    "text",
    "base64_decode(token)",
    "decode(from_base64(token))",
    'c("token").str.decode("base64").cast(pl.String)',
  ]),
  "url_encode": one("requests", ["text", "url_encode(url)"]),
  "url_decode": one("requests", ["text", "url_decode(url)", "url_decode(replace(url, '+', ' '))"]),
  // Neither peer has these two parsers, so they find the one part by a pattern.
  "parse_url": one("requests", [
    "text",
    "parse_url(url).host",
    "regexp_extract(url, '//([^/:?#]*)', 1)",
    'c("url").str.extract("//([^/:?#]*)")',
  ]),
  "parse_logfmt": one("requests", [
    "text",
    "parse_logfmt(line).status",
    "regexp_extract(line, '(?:^| )status=([^ ]*)', 1)",
    'c("line").str.extract("(?:^| )status=([^ ]*)")',
  ]),
  "md5": one("orders", ["text", "md5(email)"]),
  "sha256": one("orders", ["text", "sha256(email)"]),
  "hmac": one("orders", [
    "text",
    "hmac(email, 'key')",
    `sha256(${maskedKey(0x5c)} || unhex(sha256(${maskedKey(0x36)} || encode(email))))`,
  ]),
};
