// Each way to connect is tried with `psql` too, which has the last word.

import assert from "node:assert/strict";
import fc from "fast-check";
import { parametersOf } from "../../src/sql/postgres/parameters.ts";
import { eventually } from "../server/support.ts";
import { certificateFolder } from "../support/certificates.ts";
import { sohara } from "../support/cli.ts";
import { freePort } from "../support/ports.ts";
import { bin, PASSWORD, postgresTest, psql, sharedPostgres, startPostgres } from "../support/postgres.ts";
import { connect } from "./support.ts";

const SESSION = `select concat_ws(' ', current_user, current_database(), case when ssl then 'tls' else 'plain' end,
  client_dn, case when inet_client_addr() is null then 'socket' end) as v from pg_stat_ssl where pid = pg_backend_pid()`;

const HBA = `local all all scram-sha-256
hostssl all holder 127.0.0.1/32 cert
hostssl secure all 127.0.0.1/32 scram-sha-256
hostnossl open all 127.0.0.1/32 scram-sha-256
host postgres all 127.0.0.1/32 scram-sha-256`;

let made;

/** A server with TLS and a socket. The database `secure` needs TLS, `open` refuses it, and `holder` needs a certificate. */
function withTls() {
  if (made) return made;
  const files = certificateFolder();
  files.selfSigned("ca");
  files.selfSigned("other", "ca");
  files.issue("server", { by: "ca", extensions: "subjectAltName=DNS:localhost" });
  files.issue("holder", { by: "ca" });
  files.openssl("pkey -in holder.key -aes256 -passout pass:sesame -out locked.key");
  Deno.chmodSync(files.cwd, 0o777);
  const server = startPostgres({
    settings: { ssl_ca_file: "ca.crt", unix_socket_directories: files.cwd, ssl: "on" },
    files: {
      "pg_hba.conf": HBA,
      ...Object.fromEntries(["ca.crt", "server.crt", "server.key"].map((name) => [name, files.read(name)])),
    },
  });
  addEventListener("unload", () => [server, files].forEach((each) => each[Symbol.dispose]()));
  for (const sql of ["create database secure", "create database open", "create user holder"]) psql(server.url(), sql);
  return made = { server, files, at: (host, rest) => `postgres://sohara:${PASSWORD}@${host}:${server.port}/${rest}` };
}

async function viaPsql(url, env = {}, query = SESSION) {
  const { success, stdout } = await new Deno.Command(`${bin}/psql`, { args: ["-XAtw", "-c", query, url], env })
    .output();
  return success ? new TextDecoder().decode(stdout).trim() : "refused";
}

/** The value of the query, or else the message of the outage. */
async function viaSohara(url, query = SESSION) {
  await using db = await connect({ url });
  return await db.database.query(query).then(({ rows }) => rows[0][0], (error) => {
    assert.deepEqual([error.outage, Deno.inspect(error).includes(PASSWORD)], [true, false], error.message);
    return error.message;
  });
}

/** `expected` is what both give, or a pattern for our message where both are refused. */
async function agree(url, expected, query) {
  const [ours, theirs] = await Promise.all([viaSohara(url, query), viaPsql(url, {}, query)]);
  if (typeof expected === "string") return assert.deepEqual([ours, theirs], [expected, expected], url);
  assert.match(ours, expected, url);
  assert.equal(theirs, "refused", url);
}

postgresTest("sslmode chooses TLS, and checks the server, as libpq does", async () => {
  const { at, files } = withTls(),
    [ca, other] = ["ca.crt", "other.crt"].map((name) => `sslrootcert=${files.path(name)}`);
  const cases = [
    ["postgres", "sohara postgres tls"],
    ["postgres?sslmode=disable", "sohara postgres plain"],
    ["postgres?sslmode=allow", "sohara postgres plain"],
    ["secure?sslmode=allow", "sohara secure tls"],
    ["secure?sslmode=disable", /no pg_hba.conf entry/],
    ["open", "sohara open plain"],
    ["open?sslmode=require", /no pg_hba.conf entry/],
    ["postgres?ssl=true&channel_binding=require", "sohara postgres tls"],
    ["postgres?sslmode=disable&channel_binding=require", /channel_binding/],
    [`postgres?sslmode=require&${ca}`, "sohara postgres tls"],
    [`postgres?sslmode=require&${other}`, /Give `sslrootcert`/],
    [`postgres?${other}`, "sohara postgres plain"],
    [`secure?${other}`, /Give `sslrootcert`.*; then no pg_hba.conf entry/],
    [`postgres?sslmode=verify-ca&${ca}`, "sohara postgres tls"],
    [`postgres?sslmode=verify-ca&${other}`, /Give `sslrootcert`/],
    ["postgres?sslmode=verify-ca", /needs the root certificate .*root.crt/],
    [`postgres?sslmode=verify-full&${ca}`, /is for DNS:localhost, and not for 127.0.0.1/],
    [`postgres?sslmode=verify-full&${ca}&host=localhost`, "sohara postgres tls"],
    [`postgres?sslmode=verify-full&${ca}&host=localhost&sslsni=0`, "sohara postgres tls"],
    [`postgres?sslmode=verify-full&${ca}&host=db.invalid&hostaddr=127.0.0.1`, /not for db.invalid/],
    ["postgres?host=db.invalid&hostaddr=127.0.0.1", "sohara postgres tls"],
    [`postgres?sslmode=verify-full&${ca}x&host=localhost`, /ca.crtx, which is missing/],
    ["postgres?sslmode=verify-full&host=localhost", /Give `sslrootcert`/],
    [
      "postgres?keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3&tcp_user_timeout=9000" +
      "&gssencmode=disable&connect_timeout=0&sslcompression=0&client_encoding=LATIN1",
      "sohara postgres tls",
    ],
  ];
  for (const [rest, expected] of cases) await agree(at("127.0.0.1", rest), expected);
  const version = "select version from pg_stat_ssl where pid = pg_backend_pid()";
  await agree(at("127.0.0.1", "postgres?ssl_max_protocol_version=TLSv1.2"), "TLSv1.2", version);
  await agree(sharedPostgres().url(), "sohara postgres plain");
  await agree(`${sharedPostgres().url()}?sslmode=require`, /does not offer TLS/);
});

postgresTest("a client certificate logs in", async () => {
  const { at, files } = withTls(), url = at("127.0.0.1", `postgres?user=holder&sslmode=require`);
  const withKey = (name) => `${url}&sslcert=${files.path("holder.crt")}&sslkey=${files.path(name)}`;
  await agree(withKey("holder.key"), "holder postgres tls /CN=holder");
  await agree(`${withKey("locked.key")}&sslpassword=sesame`, "holder postgres tls /CN=holder");
  await agree(`${withKey("locked.key")}&sslpassword=barley`, /sslpassword does not open it/);
  await agree(withKey("lost.key"), /lost.key, which is missing/);
  await agree(url, /requires a valid client certificate/);
});

postgresTest("a certificate whose signature the runtime does not check is not taken on trust", async () => {
  const { files } = withTls();
  files.issue("old", { by: "ca", subject: "localhost" });
  using server = startPostgres({
    settings: { ssl: "on" },
    files: { "server.crt": files.read("old.crt"), "server.key": files.read("old.key") },
  });
  const isVersion1 = files.openssl("x509 -in old.crt -text").includes("Version: 1");
  await agree(server.url(), "sohara postgres tls");
  const url = `${server.url()}?sslmode=verify-ca&sslrootcert=${files.path("other.crt")}`;
  await agree(url, isVersion1 ? /X.509 version 1/ : /Give `sslrootcert`/);
});

postgresTest("hosts are tried in turn, and may be sockets", async () => {
  const { server, files, at } = withTls(), plain = sharedPostgres(), nobody = `127.0.0.1:${freePort()}`;
  await agree(at(encodeURIComponent(files.cwd), "postgres?sslmode=require"), "sohara postgres plain socket");
  const parameters = `user=sohara&password=${PASSWORD}&port=${server.port}`;
  await agree(`postgres:///open?host=${files.cwd}&${parameters}`, "sohara open plain socket");
  await agree(at(`${nobody},${encodeURIComponent(files.cwd)}`, "postgres"), "sohara postgres plain socket");
  await agree(at("%2Fnowhere", "postgres"), /nothing listens there/);
  await agree(at(`${nobody},127.0.0.1`, "nothing"), /: 127.0.0.1:\d+: nothing listens there; 127.0.0.1:\d+: no pg_hba/);

  psql(plain.url(), "create database open");
  const both = at(`127.0.0.1:${plain.port},127.0.0.1`, "open"), port = "select inet_server_port()::text";
  await using writer = await connect({ url: `${both}?target_session_attrs=read-write` });
  assert.equal(await writer.json(port), `[{"inet_server_port":"${plain.port}"}]`);
  psql(plain.url(), "alter database open set default_transaction_read_only = on");
  for (const [target, expected] of [["any", plain], ["read-write", server], ["prefer-standby", plain]]) {
    await agree(`${both}?target_session_attrs=${target}`, `${expected.port}`, port);
  }
  await agree(`${both}?target_session_attrs=standby`, /is not standby/);

  // A server that has stopped taking writes is left for one that takes them.
  await writer.json("set default_transaction_read_only = on");
  await assert.rejects(writer.json("create table t ()"), { outage: true });
  await writer.json("create table t ()");
  assert.equal(await writer.json(port), `[{"inet_server_port":"${server.port}"}]`);
});

postgresTest("the environment, the home folder, .pgpass and services fill in what the URL leaves out", async () => {
  const { server, files } = withTls(), { port } = server;
  files.write(
    "flow.yaml",
    JSON.stringify({ steps: [{ kind: "source", type: "db", url: "${env:URL}", query: SESSION }] }),
  );
  const homes = {
    "mine/.pgpass": `other:*:*:*:wrong\nlocalhost:${port}:*:sohara:${PASSWORD}\n`,
    "mine/.pg_service.conf":
      `[a]\nport=1\n[shop]\n# The shop.\nhost=localhost\nport=${port}\nuser=sohara\ndbname=secure\n`,
    "mine/.postgresql/root.crt": files.read("ca.crt"),
    "mine/.postgresql/postgresql.crt": files.read("holder.crt"),
    "mine/.postgresql/postgresql.key": files.read("holder.key"),
    "wrong/.postgresql/root.crt": files.read("other.crt"),
  };
  for (const [name, text] of Object.entries(homes)) files.write(name, text), Deno.chmodSync(files.path(name), 0o600);
  const PG = { PGHOST: "localhost", PGPORT: `${port}`, PGUSER: "sohara", PGPASSWORD: PASSWORD, PGDATABASE: "secure" };
  const cases = [
    ["postgres://", { ...PG, PGSSLMODE: "verify-full", PGSSLROOTCERT: files.path("ca.crt") }, "sohara secure tls"],
    ["postgres://", { ...PG, PGSSLMODE: "require", PGSSLROOTCERT: files.path("other.crt") }, "refused"],
    ["postgres:///postgres?sslmode=disable", { ...PG, PGSSLMODE: "require" }, "sohara postgres plain"],
    ["postgres://?sslmode=require", { ...PG, HOME: files.path("wrong") }, "refused"],
    ["postgres://?service=shop&sslmode=verify-ca", { HOME: files.path("mine") }, "sohara secure tls /CN=holder"],
    [`postgres://?passfile=${files.path("mine/.pgpass")}`, { ...PG, PGPASSWORD: "" }, "sohara secure tls"],
  ];
  const deno = JSON.parse(
    new TextDecoder().decode(new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).outputSync().stdout),
  );
  const ours = async (URL, env) => {
    const all = { URL, DENO_DIR: deno.denoDir, ...env };
    const { code, stdout, stderr } = await sohara(["run", "flow.yaml", "--quiet"], { cwd: files.cwd, env: all });
    return code === 0 ? JSON.parse(stdout).v : /no connection to/.test(stderr) ? "refused" : stderr;
  };
  for (const [url, env, expected] of cases) {
    assert.deepEqual(await Promise.all([ours(url, env), viaPsql(url, env)]), [expected, expected], url);
  }
  Deno.chmodSync(files.path("mine/.pgpass"), 0o644);
  const passfile = `postgres://sohara@localhost:${port}/secure?passfile=${files.path("mine/.pgpass")}`;
  const { stderr } = await sohara(["run", "flow.yaml"], {
    cwd: files.cwd,
    env: { URL: passfile, DENO_DIR: deno.denoDir },
  });
  assert.match(stderr, /\.pgpass is ignored, since others may read it\. Run: chmod 600/);
  // Only libpq 16 and later know this value.
  const system = "postgres://?sslrootcert=system";
  assert.equal(await ours(system, { ...PG, SSL_CERT_FILE: files.path("ca.crt") }), "sohara secure tls");
  assert.equal(await ours(system, PG), "refused");
});

postgresTest("options reach the server, and a new connection has them and Sohara's settings again", async () => {
  const url = sharedPostgres().newDatabase(), options = encodeURIComponent("-c search_path=a,\\ b --work-mem=5MB");
  const query = "select concat_ws('|', current_setting('search_path'), current_setting('work_mem'), " +
    "current_setting('application_name'))";
  await agree(`${url}?options=${options}&application_name=a+b%20c`, "a, b|5MB|a+b c", query);
  await agree(`${url}?options=-c%20nothing%3D1`, /unrecognized configuration parameter "nothing"/);

  psql(url, `alter database ${url.split("/").at(-1)} set bytea_output = escape`);
  await using db = await connect({ url });
  const killed = db.json("select pg_terminate_backend(pg_backend_pid())"), queued = db.json("select 'a'::bytea as v");
  await Promise.all([killed, queued].map((each) => assert.rejects(each, { outage: true })));
  assert.equal(await eventually(() => db.json("select 'a'::bytea as v")), `[{"v":"\\\\x61"}]`);
});

Deno.test("a URL that can't be used says why", () => {
  const cases = [
    ["?sslmod=require", /no parameter "sslmod". Did you mean "sslmode"/],
    ["?search_path=app", /as options=-c%20search_path%3DVALUE/],
    ["?sslmode=yes", /sslmode must be one of disable, allow/],
    ["?gssencmode=require", /gssencmode must be one of disable, prefer, not "require"/],
    ["?sslcrl=list", /sslcrl .* is not supported/],
    ["?sslrootcert=system&sslmode=require", /needs sslmode=verify-full/],
    ["?connect_timeout=soon", /must be a whole number/],
    ["?password=a&b", /write "&" as %26/],
    ["a,b?port=1,2,3", /one port, or one for each host/],
    ["a:70000", /from 1 to 65535/],
    ["?service=none", /no service \[none\]/],
  ];
  for (const [rest, message] of cases) assert.throws(() => parametersOf(`postgres://${rest}`, {}), message);
  assert.throws(() => parametersOf("postgres://", { PGSSLMODE: "yes" }), /PGSSLMODE must be/);
});

Deno.test("every part of a URL comes back as it was encoded", () => {
  const text = fc.string({ minLength: 1, unit: "grapheme" }), encode = encodeURIComponent;
  const host = fc.record({
    name: fc.oneof(fc.domain(), fc.ipV6(), fc.constant("/run/a b")),
    port: fc.integer({ min: 1, max: 65535 }),
  });
  const parts = fc.record({
    user: text,
    password: text,
    dbname: text,
    options: text,
    hosts: fc.array(host, { minLength: 1 }),
  });
  fc.assert(
    fc.property(parts, ({ user, password, dbname, options, hosts }) => {
      const list = hosts.map(({ name, port }) => `${name.includes(":") ? `[${name}]` : encode(name)}:${port}`);
      const url = `postgresql://${encode(user)}:${encode(password)}@${list}/${encode(dbname)}?options=${
        encode(options)
      }`;
      const got = parametersOf(url, { PGHOST: "unused", PGPORT: "1" });
      assert.deepEqual([got.user, got.password, got.dbname, got.options], [user, password, dbname, options]);
      assert.deepEqual(got.hosts, hosts.map((each) => ({ ...each, address: undefined })));
    }),
    { seed: 1 },
  );
});
