import type { Host } from "../contracts/context.ts";
import type { Address, Databases } from "../contracts/database.ts";
import type { Dialect } from "./dialect.ts";
import { mysql } from "./mysql/dialect.ts";
import { postgres } from "./postgres/dialect.ts";
import { sqlite } from "./sqlite/dialect.ts";

/** The registry. The tests in tests/sql/contract_test.ts run on each entry. */
export const DIALECTS: readonly Dialect[] = [
  sqlite,
  postgres,
  mysql,
];

/** The address must have passed the checks of options.ts. */
export function dialectOf({ url }: Address): Dialect {
  return DIALECTS.find(({ schemes }) => url ? schemes.includes(url.split("://", 1)[0]) : schemes.length === 0)!;
}

export const realDatabases: Databases = {
  open: (address, access, placement = "inline") => dialectOf(address).open(locationOf(address), access, placement),
  openTable: (address, name) => dialectOf(address).openTable(locationOf(address), name),
};

/** Steps open their databases through this. */
export function databasesOf({ databases = realDatabases }: Host): Databases {
  return databases;
}

function locationOf({ path, url }: Address): string {
  return url ?? path!;
}
