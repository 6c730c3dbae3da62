// Whole flows and commands on files at URLs.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { parquetMetadata } from "hyparquet";
import { parquetWriteBuffer } from "hyparquet-writer";
import { numbers, Project } from "../checkpoint/support.ts";
import { scratch, sohara } from "../support/cli.ts";
import { fileServer } from "../support/file_server.ts";

const flowOf = (path, ...steps) =>
  `steps: [{ kind: source, file: ${JSON.stringify(path)} }, ${[...steps, "{ kind: sink, file: out.csv }"]}]`;

async function outputOf(path, ...steps) {
  using project = new Project(flowOf(path, ...steps));
  const { error } = await project.run();
  return error?.message ?? project.read("out.csv");
}

/** Twenty columns in ten row groups. */
const WIDE = new Uint8Array(parquetWriteBuffer({
  rowGroupSize: 2000,
  columnData: Array.from({ length: 20 }, (_, column) => ({
    name: `c${column}`,
    type: "DOUBLE",
    data: Array.from({ length: 20_000 }, (_, row) => column ? Math.sin(row * column) : row),
  })),
}));

Deno.test("of Parquet, little more is fetched than the columns and row groups that are needed", async () => {
  await using server = await fileServer({ "/wide.parquet": WIDE });
  using local = scratch({ "wide.parquet": WIDE });
  const { row_groups: groups, metadata_length: footer } = parquetMetadata(WIDE.buffer);
  const cases = [
    [["{ select: [c3, c17] }"], groups, [3, 17]],
    [["{ aggregate: { reduce: { n: count } } }"], [], []],
    [["{ filter: c0 >= 18500 }", "{ aggregate: { reduce: { top: max(c9) } } }"], groups.slice(9), [0, 9]],
    [["{ sort: -c5 }", "{ limit: 3 }", "{ select: c0 }"], groups, [0, 5]],
  ];
  for (const [steps, needed, columns] of cases) {
    const chunks = needed.flatMap((group) => columns.map((index) => group.columns[index].meta_data));
    const size = chunks.reduce((sum, chunk) => sum + Number(chunk.total_compressed_size), footer);
    server.sent = 0;
    const output = await outputOf(`${server.url}/wide.parquet?v=1.csv`, ...steps);
    assert.equal(output, await outputOf(local.path("wide.parquet"), ...steps));
    assert.match(output, /^\w+(,\w+)?\n-?\d/);
    assert.ok(server.sent <= size + 50_000, `${steps} fetched ${server.sent} bytes for ${size}`);
  }
  server.behaviour.ranges = false;
  assert.equal(await outputOf(`${server.url}/wide.parquet`, "{ tail: 1 }", "{ select: c0 }"), "c0\n19999\n");
});

Deno.test("where the name says nothing, the server tells the format and the encoding", async () => {
  const cases = [
    [WIDE, { "content-type": "application/vnd.apache.parquet" }, /^c0,c1/],
    [WIDE, { "content-disposition": 'attachment; filename="my table.parquet"' }, /^c0,c1/],
    ["a,b\t c\n1,2\t3\n", { "content-type": "text/tab-separated-values" }, /^"a,b",c\n/],
    ["a,b\n1,2\n", { "content-type": "text/plain" }, /^a,b\n1,2\n$/],
    [Uint8Array.of(97, 10, 0xe9, 10), { "content-type": "text/csv; charset=ISO-8859-1" }, /^a\né\n$/],
    ["a\né\n", { "content-type": "application/octet-stream;charset=ISO-8859-1" }, /^a\né\n$/],
  ];
  for (const [file, headers, expected] of cases) {
    await using server = await fileServer({ "/export": file }, { headers });
    assert.match(await outputOf(`${server.url}/export?name=a.json`, "{ limit: 1 }"), expected);
  }
});

Deno.test("a packed file is unpacked, whether its name or its Content-Encoding says so", async () => {
  const packed = Buffer.concat([gzipSync("n\n1\n"), gzipSync("2\n")]);
  await using server = await fileServer({ "/a.csv.gz": packed, "/b.csv": packed, "/c.csv.gz": gzipSync(packed) });
  assert.equal(await outputOf(`${server.url}/a.csv.gz?x=1`), numbers(2));
  server.behaviour.headers = { "content-encoding": "gzip" };
  for (const name of ["a.csv.gz", "b.csv", "c.csv.gz"]) {
    assert.equal(await outputOf(`${server.url}/${name}`), numbers(2));
  }
});

Deno.test("a server that makes its file for each request is asked once, and several URLs pool their columns", async () => {
  const behaviour = { ranges: false, etag: false, length: false };
  await using server = await fileServer({ "/a": "a\n1\n", "/b": "b\n2\n" }, behaviour);
  assert.equal(await outputOf(`${server.url}/a`), "a\n1\n");
  assert.equal(server.requests.length, 1);
  assert.equal(await outputOf([`${server.url}/a`, `${server.url}/b`], "{ select: [b, a] }"), "b,a\n,1\n2,\n");
});

Deno.test("--resume goes on at its offset under a new signature, unless the file has changed", async () => {
  const text = numbers(500_000),
    flow = (signature) =>
      `checkpoint: { every: 100000 }\n${flowOf(`${server.url}/a.csv?sig=${signature}`, "{ type: trap }")}`;
  await using server = await fileServer({ "/a.csv": text });
  using project = new Project(flow("first"));
  project.stopAt(499_000);
  assert.match((await project.run()).error.message, /stopped/);
  server.files["/a.csv"] = text.replace("7", "8");
  assert.match((await project.run({ resume: true })).error.message, /the input http:\S+\/a\.csv changed/);
  server.files["/a.csv"] = text;
  server.sent = 0;
  project.write("flow.yaml", flow("second"));
  assert.ifError((await project.run({ resume: true })).error);
  assert.ok(project.read("out.csv") === text);
  assert.ok(server.sent < 0.8 * text.length, `it sent ${server.sent}`);
});

Deno.test("no command shows or stores the query or the password", async () => {
  const answer = ({ url }) => url.startsWith("/denied") ? [403, {}, `no access to ${url}, nor with s3cr3t`] : undefined;
  await using server = await fileServer({ "/a.csv": "n\n1\nx\n", "/b.csv": "n,m\n1,2\n" }, { answer });
  const url = (name) => `${server.url.replace("//", "//me:s3cr3t-too@")}/${name}?X=s3cr3t`;
  using folder = scratch({
    "flow.yaml": `checkpoint: { every: 1 }
vars: { from: "-" }
steps:
  - { kind: source, file: "\${from}" }
  - { map: { n: n * 2, file: meta("file") }, on_error: continue }
  - { join: { with: "${url("b.csv")}", on: n } }`,
  });
  const cases = [
    [["run", "flow.yaml", "--var", `from=${url("a.csv")}`, "--debug"], /"file":"http:\/\/127[\d.:]+\/a.csv"/],
    [["graph", "flow.yaml"], /b\.csv/],
    [["describe", url("a.csv")], /a\.csv/],
    [["convert", url("denied.csv"), "-o", "out.json"], /denied\.csv answered 403 Forbidden: no access/],
    [["convert", url("a.csv")], /name the output/],
    [["run", url("a")], /is data and no flow/],
    [["convert", url("a.csv"), "-o", url("c.csv")], /only an input can be at http:/],
  ];
  await Promise.all(cases.map(async ([args, expected]) => {
    const { stdout, stderr } = await sohara(args, folder);
    assert.match(stdout + stderr, expected);
    assert.doesNotMatch(stdout + stderr, /s3cr3t/);
  }));
  const stored = readdirSync(folder.path(".sohara"), { recursive: true }).map((name) => folder.path(`.sohara/${name}`))
    .filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, "latin1")).join();
  assert.match(stored, /a\.csv/);
  assert.doesNotMatch(stored, /s3cr3t/);
});

Deno.test("requests go through the proxy that the environment names", async () => {
  await using proxy = await fileServer({ "/a.csv": "n\n1\n" });
  await using origin = await fileServer({});
  const env = { HTTP_PROXY: proxy.url, http_proxy: proxy.url, NO_PROXY: "", no_proxy: "" };
  assert.equal((await sohara(["convert", `${origin.url}/a.csv`, "--to", "jsonl"], { env })).stdout, '{"n":1}\n');
  assert.deepEqual([proxy.requests[0].url, origin.requests], [`${origin.url}/a.csv`, []]);
});

Deno.test("an interrupt does not wait for a server that is silent", async () => {
  for (const [name, settings] of [["a.csv", ""], ["export", ""], ["a.csv", "checkpoint: { every: 1 }\n"]]) {
    const controller = new AbortController(), released = Promise.withResolvers();
    await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => {
      controller.abort();
      return released.promise;
    });
    using project = new Project(settings + flowOf(`http://127.0.0.1:${server.addr.port}/${name}`));
    const { status } = await project.run({ signal: controller.signal });
    released.resolve(new Response(null, { status: 404 }));
    assert.equal(status, "interrupted");
  }
});
