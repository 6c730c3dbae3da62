import { messageOf, SoharaError } from "../../../util/errors.ts";
import type { SourceTable } from "./catalog.ts";
import { literal } from "../settings.ts";
import type { CaptureConnection } from "./connection.ts";

/** What a capture asks of the database. */
export interface Needs {
  /** Names the slot and the publication. */
  slot: string;
  /** What the server must log of the old row. With `none`, updates and deletes are not published. */
  old: "row" | "key" | "none";
  readsTables: boolean;
}

/** Something that is missing, and the statements that mend it. */
export interface Lack {
  problem: string;
  sql: string[];
}

export interface ServerFacts {
  version: number;
  /** The role, as SQL. */
  role: string;
  isLogical: boolean;
  mayCreate: boolean;
  /** Hosted servers may grant the right in ways of their own, so only a connection can tell that it is missing. */
  isReplicator: boolean;
  senders: number;
  slots: number;
  publication: { isOwned: boolean; publish: string; size: number; isPlain: boolean } | null;
}

const GENERATED_FROM = 180000;

export async function describeServer(connection: CaptureConnection, publication: string): Promise<ServerFacts> {
  const [{ facts }] = await connection.query<{ facts: string }>(`SELECT json_build_object(
    'version', current_setting('server_version_num')::int, 'role', quote_ident(current_user),
    'isLogical', current_setting('wal_level') = 'logical',
    'isReplicator', (SELECT rolreplication OR rolsuper FROM pg_roles WHERE rolname = current_user),
    'mayCreate', has_database_privilege(current_database(), 'CREATE'),
    'senders', current_setting('max_wal_senders')::int, 'slots', current_setting('max_replication_slots')::int,
    'publication', (SELECT json_build_object('isOwned', pg_has_role(pubowner, 'USAGE'),
      'publish', concat_ws(', ', CASE WHEN pubinsert THEN 'insert' END, CASE WHEN pubupdate THEN 'update' END,
        CASE WHEN pubdelete THEN 'delete' END, CASE WHEN pubtruncate THEN 'truncate' END),
      'size', (SELECT count(*) FROM pg_publication_rel WHERE prpubid = p.oid),
      'isPlain', NOT to_jsonb(p) @> '{"pubviaroot": true}' AND NOT to_jsonb(p) @> '{"pubgencols": "n"}')
      FROM pg_publication p WHERE pubname = ${literal(publication)}))::text AS facts`);
  return JSON.parse(facts);
}

/** The columns that the server sends. */
export function publishedColumns({ columns }: SourceTable, { version }: ServerFacts): SourceTable["columns"] {
  return columns.filter(({ generated }) => generated === "" || (generated === "s" && version >= GENERATED_FROM));
}

/** The statements that make the publication hold these tables and no others. There are none if it does. */
export function publicationSql(tables: SourceTable[], { slot, old }: Needs, server: ServerFacts): string[] {
  const { publication, version } = server, list = tables.map(({ sql }) => `ONLY ${sql}`).join(", ");
  const publish = old === "none" ? "insert, truncate" : "insert, update, delete, truncate";
  const settings = `publish = '${publish}'${version >= GENERATED_FROM ? ", publish_generated_columns = stored" : ""}`;
  if (!publication) return [`CREATE PUBLICATION "${slot}" FOR TABLE ${list} WITH (${settings})`];
  const hasTables = publication.size === tables.length && tables.every((each) => each.membership && !each.isFiltered);
  // Through the root, the server would not say which partition a row is from, nor so whether its old row is whole.
  const byPartition = version >= 130000 ? ", publish_via_partition_root = false" : "";
  return [
    ...hasTables ? [] : [`ALTER PUBLICATION "${slot}" SET TABLE ${list}`],
    ...publication.publish === publish && publication.isPlain
      ? []
      : [`ALTER PUBLICATION "${slot}" SET (${settings}${byPartition})`],
  ];
}

/** Throws for a table that no statement would make fit. */
export function refuseUnfit(tables: SourceTable[], { old }: Needs): void {
  const holders = new Map<number, string>();
  for (const { name, kind, hasPrimaryKey, leaves, columns, sql } of tables) {
    if (kind === "u") throw new SoharaError(`"${name}" is not logged. Run: ALTER TABLE ${sql} SET LOGGED;`);
    if (kind !== "r" && kind !== "p") throw new SoharaError(`"${name}" is not a table; name the tables that it reads`);
    // PostgreSQL refuses the application's own updates of a published table whose old rows it can't log.
    if (old !== "none" && kind === "p" && !hasPrimaryKey) {
      throw new SoharaError(
        `"${name}" is partitioned and has no primary key, so updates of each new partition would fail once it is ` +
          "published. Add a primary key, or name its partitions, or set `events: created`",
      );
    }
    if (
      old !== "none" && columns.some(({ generated }) => generated === "v") &&
      (old === "row" || leaves.some(({ identity }) => identity !== "key"))
    ) {
      throw new SoharaError(
        `"${name}" has a virtual column, so its updates would fail if whole rows were published. ` +
          "Give it a primary key as its replica identity, and set `old: key`",
      );
    }
    for (const { oid } of leaves) {
      if (holders.has(oid)) throw new SoharaError(`"${holders.get(oid)}" and "${name}" have the same rows; keep one`);
      holders.set(oid, name);
    }
  }
}

export function identityLacks(tables: SourceTable[], { old }: Needs): Lack[] {
  return tables.flatMap(({ name, leaves }) => {
    const short = leaves.filter(({ identity }) => old !== "none" && identity !== "row" && identity !== old);
    const problem = short.some(({ identity }) => identity === "none")
      ? `"${name}" has no replica identity, without which its updates and deletes fail once they are published`
      : `"${name}" logs only the key of an old row (\`old: key\` makes do with that)`;
    return short.length > 0 ? { problem, sql: short.map(({ sql }) => `ALTER TABLE ${sql} REPLICA IDENTITY FULL`) } : [];
  });
}

export function serverLacks({ isLogical }: ServerFacts): Lack[] {
  return isLogical ? [] : [settingLack("wal_level", "is not logical", "logical")];
}

export function rightsLacks(tables: SourceTable[], needs: Needs, server: ServerFacts): Lack[] {
  const { role, publication, mayCreate } = server, lacks: Lack[] = [];
  for (const { name, sql, schemaSql, mayUseSchema, mayRead, hasRowSecurity } of needs.readsTables ? tables : []) {
    const grants = [
      ...mayUseSchema ? [] : [`GRANT USAGE ON SCHEMA ${schemaSql} TO ${role}`],
      ...mayRead ? [] : [`GRANT SELECT ON ${sql} TO ${role}`],
      ...hasRowSecurity ? [`ALTER ROLE ${role} BYPASSRLS`] : [],
    ];
    if (grants.length > 0) lacks.push({ problem: `the role may not read all of "${name}"`, sql: grants });
  }
  const sql = publicationSql(tables, needs, server);
  const mayPublish = (publication?.isOwned ?? mayCreate) && tables.every(({ isOwned }) => isOwned);
  if (sql.length > 0 && !mayPublish) lacks.push({ problem: "the role may not publish the tables", sql });
  return lacks;
}

/** What a refused replication connection shows to be missing, given that an ordinary one got in. */
export function lackBehindRefusal(error: unknown, server: ServerFacts): Lack | undefined {
  const lack = { problem: "the role may not replicate", sql: [`ALTER ROLE ${server.role} REPLICATION`] };
  return limitBehind(error, server) ?? (server.isReplicator ? undefined : lack);
}

/** The limit that an error names, in whichever language. */
export function limitBehind(error: unknown, { senders, slots }: ServerFacts): Lack | undefined {
  const limits = Object.entries({ max_wal_senders: senders, max_replication_slots: slots });
  const limit = limits.find(([name]) => messageOf(error).includes(name));
  return limit && settingLack(limit[0], "is too low", limit[1] + 10);
}

export function describeLacks(lacks: Lack[], place: string): string {
  const sql = new Set(lacks.flatMap(({ sql }) => sql));
  return `${place}: ${lacks.map(({ problem }) => problem).join(", and ")}. As an administrator, run: ${
    [...sql].join("; ")
  };`;
}

function settingLack(name: string, problem: string, value: string | number): Lack {
  return {
    problem: `${name} ${problem} (the server must be restarted to change that)`,
    sql: [`ALTER SYSTEM SET ${name} = ${value}`],
  };
}
