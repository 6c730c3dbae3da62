import postgres from "postgres";
import { reasonOf } from "../../util/paths.ts";
import { DatabaseError } from "../errors.ts";
import { explain } from "./errors.ts";

export interface ClientOptions {
  /** The driver's `types`. */
  types?: object;
  /** Further parameters of the startup message, such as `replication`. */
  startup?: Record<string, string>;
  /** Whether the driver may look up the types of arrays, for which it opens a second connection. */
  fetchTypes?: boolean;
}

export interface Client {
  readonly sql: postgres.Sql;
  /** Names the server and the database in messages. It holds no password. */
  readonly place: string;
}

/** A client with one connection, which its first query opens, and the next one opens again if it is lost. */
export function createClient(url: string, { types, startup, fetchTypes = true }: ClientOptions = {}): Client {
  try {
    const sql = postgres(url, {
      max: 1,
      max_lifetime: null,
      connect_timeout: 10,
      // The step's `retry` says when to connect again.
      backoff: 0.05,
      // By default they are printed to stdout, among the data.
      onnotice: () => {},
      connection: { application_name: "sohara", DateStyle: "ISO", TimeZone: "UTC", ...startup },
      fetch_types: fetchTypes,
      types: types as never,
    });
    const { host, port, database } = sql.options;
    return { sql, place: `PostgreSQL at ${host[0]}:${port[0]}/${database}` };
  } catch (error) {
    throw new DatabaseError(`can't use the \`url\`: ${reasonOf(error)}`, "statement");
  }
}

/** Opens one connection. Once it is lost, connect again. */
export async function connect(url: string, options?: ClientOptions): Promise<Client> {
  const client = createClient(url, options);
  try {
    await client.sql.unsafe("SELECT 1");
    return client;
  } catch (error) {
    await client.sql.end({ timeout: 0 });
    throw explain(error, client.place);
  }
}
