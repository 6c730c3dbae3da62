// Finds a server and a way into it as libpq does, and sets up the session.

import postgres from "postgres";
import { DatabaseError } from "../errors.ts";
import { type Attempt, Driver, type DriverOptions } from "./driver.ts";
import { isUnreachable, reasonForRefusal } from "./outages.ts";
import {
  type ConnectionParameters,
  type Host,
  labelOf,
  parametersOf,
  placeOf,
  whyPassfileIsIgnored,
} from "./parameters.ts";
import type { Pooling } from "./pooling.ts";
import { PINNED, settingsIn, statementFor } from "./settings.ts";
import { tlsAttempts, tlsOptions } from "./tls.ts";

export interface ConnectOptions extends DriverOptions {
  /** Gives up connecting. It has no effect on a connection that has been made. */
  signal?: AbortSignal;
}

/** Once it is lost its queries fail, and it is not opened again. */
export interface Connection {
  readonly sql: postgres.Sql;
  readonly driver: Driver;
  /** Names the server and the database in messages. It holds no password. */
  readonly place: string;
  /** It is there if a pooler may give each transaction another session. */
  readonly pooling?: Pooling;
}

/** A connection that has logged in. */
interface Login extends Attempt {
  driver: Driver;
  /** The values of `target_session_attrs` that it meets. */
  attributes: string[];
}

const PROBE = `SELECT pg_catalog.pg_backend_pid()::text, pg_catalog.pg_is_in_recovery()::text,
  pg_catalog.current_setting('transaction_read_only')`;

/** Tries the URL's hosts in turn. Not getting in is an outage whatever the cause, since no record is to blame. */
export async function connect(url: string, options: ConnectOptions = {}): Promise<Connection> {
  const parameters = parametersOf(url), { target_session_attrs: target = "any", load_balance_hosts } = parameters;
  const hosts = load_balance_hosts === "random" ? shuffled(parameters.hosts) : parameters.hosts;
  const reasons = new Map<Host, string>();
  search: for (const wanted of target === "prefer-standby" ? ["standby", "any"] : [target]) {
    for (const host of hosts) {
      const errors: unknown[] = [];
      const login = await logInSomehow(parameters, host, options, errors);
      if (login?.attributes.includes(wanted)) return setUp(login);
      await login?.driver.close(1);
      reasons.set(host, login ? `the server is not ${wanted}` : reasonForRefusal(errors));
      // Another host would refuse the same password.
      if (!login && errors.some((error) => codeOf(error)?.startsWith("28"))) break search;
    }
  }
  const each = [...reasons].map(([host, reason]) => hosts.length > 1 ? `${labelOf(host)}: ${reason}` : reason);
  const hint = each.some((reason) => /password/i.test(reason)) ? whyPassfileIsIgnored(parameters) : "";
  throw new DatabaseError(`no connection to ${placeOf(parameters)}: ${each.join("; ")}${hint}`, "outage");
}

/** With TLS or without, as `sslmode` allows. What went wrong is added to `errors`. */
async function logInSomehow(parameters: ConnectionParameters, host: Host, options: ConnectOptions, errors: unknown[]) {
  for (const isEncrypted of tlsAttempts(parameters, host)) {
    try {
      return await logInThroughPooler({ parameters, host, tls: isEncrypted && tlsOptions(parameters, host) }, options);
    } catch (error) {
      errors.push(error);
      // Of a server's refusals, only that by pg_hba.conf is a reason to give up TLS.
      if (isUnreachable(error) || (isEncrypted && (codeOf(error) ?? "28000") !== "28000")) return;
    }
  }
}

/** Logs in, and if it finds a pooler there, does so again in the way that a pooler needs. */
async function logInThroughPooler(attempt: Attempt, options: ConnectOptions): Promise<Login> {
  // A pooler gives a replication connection a session of its own.
  const poolMode = options.startup?.replication ? "session" : attempt.parameters.pool_mode ?? "transaction";
  try {
    const { login, isPooled } = await logIn(attempt, options);
    if (!isPooled) return login;
    await login.driver.close(1);
    return (await logIn({ ...attempt, poolMode }, options)).login;
  } catch (error) {
    if (codeOf(error) !== "08P01" || !/unsupported startup parameter.*options/.test(`${error}`)) throw error;
    const parameters = { ...attempt.parameters, options: undefined };
    return { ...(await logIn({ ...attempt, parameters, poolMode }, options)).login, parameters: attempt.parameters };
  }
}

async function logIn(attempt: Attempt, options: ConnectOptions): Promise<{ login: Login; isPooled: boolean }> {
  const { signal } = options;
  signal?.throwIfAborted();
  const driver = new Driver(attempt, options), giveUp = () => driver.close(0);
  signal?.addEventListener("abort", giveUp);
  try {
    const result = await driver.sql.unsafe(PROBE).raw(), [pid, isStandby, isReadOnly] = result[0].map(String);
    const attributes = ["any", isStandby === "true" ? "standby" : "primary"];
    attributes.push(isReadOnly === "on" ? "read-only" : "read-write");
    // A pooler makes up the process id that it tells its client.
    return { login: { ...attempt, driver, attributes }, isPooled: Number(pid) !== result.state.pid };
  } catch (error) {
    await giveUp();
    throw error;
  } finally {
    signal?.removeEventListener("abort", giveUp);
  }
}

async function setUp({ driver, parameters, host, poolMode }: Login): Promise<Connection> {
  const { sql } = driver, place = placeOf({ ...parameters, hosts: [host] }), isShared = poolMode === "transaction";
  // A pooler may have dropped `options` without a word.
  const own = poolMode ? settingsIn(parameters.options) : [];
  const statement = statementFor([...own, ...PINNED], isShared ? "transaction" : "session");
  try {
    const [late] = own.find(([name]) => isShared && /^default_transaction_/i.test(name)) ?? [];
    if (late) throw new Error(`a pooler can't take ${late} from \`options\`. Set it with ALTER ROLE`);
    await sql.unsafe(statement).raw();
    return {
      sql,
      driver,
      place,
      pooling: isShared ? { setUp: statement, isOnlySpelling: own.length === 0 } : undefined,
    };
  } catch (error) {
    await driver.close(0);
    throw new DatabaseError(`no connection to ${place}: ${reasonForRefusal([error])}`, "outage");
  }
}

/** The SQLSTATE, if the server sent the error. */
function codeOf(error: unknown): string | undefined {
  return error instanceof postgres.PostgresError ? error.code : undefined;
}

function shuffled<T>(items: T[]): T[] {
  return items.map((item) => ({ item, rank: Math.random() })).sort((a, b) => a.rank - b.rank).map(({ item }) => item);
}
