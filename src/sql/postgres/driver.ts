import { once } from "node:events";
import { connect } from "node:net";
import type { ConnectionOptions } from "node:tls";
import postgres from "postgres";
import type { ConnectionParameters, Host } from "./parameters.ts";

export interface DriverOptions {
  /** The driver's `types`. */
  types?: object;
  /** Further parameters of the startup message, such as `replication`. */
  startup?: Record<string, string>;
  /** Whether the driver may look up the database's own types, for which it can open a second connection. */
  fetchTypes?: boolean;
}

/** One way to reach one server. */
export interface Attempt {
  parameters: ConnectionParameters;
  host: Host;
  tls: ConnectionOptions | false;
  /** A pooler is known to stand in between, and how long it leaves us the same session. */
  poolMode?: string;
}

/** The driver, held to a single connection, which its first query opens. */
export class Driver {
  readonly sql: postgres.Sql;
  isClosed = false;

  constructor({ parameters, host, tls, poolMode }: Attempt, { types, startup, fetchTypes = true }: DriverOptions) {
    const { keepalives, keepalives_idle, connect_timeout = 10, passfile } = parameters;
    this.sql = postgres({
      host: [host.name],
      port: [host.port],
      socket: host.address && (() => socketTo(host)),
      database: parameters.dbname,
      user: parameters.user,
      password: parameters.password,
      ssl: tls,
      sslnegotiation: parameters.sslnegotiation,
      channel_binding: parameters.channel_binding,
      require_auth: parameters.require_auth,
      target_session_attrs: "any",
      connect_timeout: Math.max(+connect_timeout, 0),
      keep_alive: keepalives === "0" ? 0 : Math.max(Number(keepalives_idle ?? 0), 0) || 60,
      connection: { ...startupOf(parameters), ...startup },
      max: 1,
      max_lifetime: null,
      // A full server is tried again this often, until `connect_timeout`.
      backoff: 0.05,
      // PgBouncer may hand the session on when one statement ends, though the next has been sent in part.
      max_pipeline: poolMode === "transaction" ? 1 : 100,
      types,
      fetch_types: fetchTypes,
      // A pool may have no second connection to give while the first waits for the types.
      eager_types: poolMode !== undefined,
      // By default they are printed to stdout, among the data.
      onnotice: () => {},
      // The driver would connect again, into a session without our settings.
      onclose: () => void this.close(0),
    } as never);
    if (passfile) Object.assign(this.sql.options, { passfile });
  }

  /** Closes the connection once it is idle. */
  retire(): void {
    this.isClosed = true;
    void (this.sql as unknown as { close(): Promise<void> }).close();
  }

  /** What is under way gets some `seconds` to finish. */
  close(seconds: number): Promise<void> {
    this.isClosed = true;
    return this.sql.end({ timeout: seconds });
  }
}

/** Apart from `options`, these are what every pooler takes. The driver adds `client_encoding`, as UTF-8. */
function startupOf({ application_name, fallback_application_name, options }: ConnectionParameters) {
  const all = {
    application_name: application_name ?? fallback_application_name ?? "sohara",
    options,
    TimeZone: Deno.env.get("PGTZ"),
    DateStyle: Deno.env.get("PGDATESTYLE"),
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
}

async function socketTo({ address, port }: Host) {
  const socket = connect({ host: address, port, noDelay: true });
  await once(socket, "connect");
  return socket;
}
