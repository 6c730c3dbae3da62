import assert from "node:assert/strict";
import { crc32 } from "node:zlib";
import { freePort } from "../../support/ports.ts";
import { KEY_ID, s3Error } from "../../support/s3.ts";
import { assertSame, bucketTest, copy, LARGE } from "./support.ts";

const files = { "in.csv": "n\n1\n" };

/** Each fault strikes the first request of its kind that no fault before it has struck. */
function strike(proxy, faults) {
  proxy.handle = (request, forward) => {
    const index = faults.findIndex(([kind]) => kind === request.kind);
    return index < 0 ? undefined : faults.splice(index, 1)[0][1](forward, request);
  };
  return faults;
}

const lostReply = (forward) => forward().then(() => s3Error(500, "InternalError"));

bucketTest("what S3 says to try again is tried again", async ({ bucket, proxy, run }) => {
  await bucket.put("in.csv", LARGE);
  const left = strike(proxy, [
    ["list", () => s3Error(503, "SlowDown")],
    ["list", async (forward) => new Response((await (await forward()).text()).slice(0, -30))],
    ["get", () => new Response("<html>Bad gateway</html>", { status: 502 })],
    ["start", () => s3Error(429, "TooManyRequests")],
    ["part", () => s3Error(400, "RequestTimeout")],
    ["part", lostReply],
    ["complete", () => s3Error(200, "InternalError")],
    ["complete", () => new Response("   ")],
  ]);
  await run(copy("~/in.*", "~/out.csv"));
  assertSame(await bucket.text("out.csv"), LARGE);
  assert.deepEqual(left, []);
});

bucketTest("a part that is damaged on its way is sent again", async ({ bucket, proxy, run }) => {
  const left = strike(proxy, [["part", (_, { body }) => void (body[0] ^= 1)]]);
  await run(copy("in.csv", "~/out.csv"), files);
  assert.deepEqual([await bucket.text("out.csv"), left], ["n\n1\n", []]);
});

bucketTest("an error in a 200 that will not pass fails the run", async ({ bucket, proxy, configure, failureOf }) => {
  await bucket.put("out.csv", "old");
  configure({ AWS_MAX_ATTEMPTS: "2" });
  proxy.handle = ({ kind }) =>
    kind === "complete" ? s3Error(200, "InternalError", "<Message>Oh.</Message>") : undefined;
  const failure = await failureOf(copy("in.csv", "~/out.csv"), files);
  assert.match(failure, /can't write ~\/out.csv: the store answered 200 InternalError \(Oh\) \(tried 2 times\)/);
  assert.equal(await bucket.text("out.csv"), "old");
});

bucketTest("lost replies make no second upload and no second append", async ({ bucket, proxy, run }) => {
  await Promise.all([bucket.put("a.csv", "n\n0\n"), bucket.put("by/2.csv", "n\n0\n")]);
  const left = strike(proxy, [["start", lostReply], ["complete", lostReply]]);
  await run(copy("in.csv", "~/a.csv", "append: true"), files);
  left.push(["put", lostReply]);
  await run(copy("in.csv", "~/by/${n}.csv", "append: true"), { "in.csv": "n\n1\n2\n" });
  left.push(["complete", lostReply]);
  await run(copy("in.csv", "~/b.csv"), files);
  const texts = await Promise.all(["a.csv", "by/2.csv", "b.csv"].map(bucket.text));
  assert.deepEqual([texts, left], [["n\n0\n1\n", "n\n0\n2\n", "n\n1\n"], []]);
});

bucketTest("a run that is stopped as it publishes appends once", async ({ bucket, proxy, project, run }) => {
  await bucket.put("a.csv", "n\n0\n");
  const resumable = project(`checkpoint: { every: 1 }\n${copy("in.csv", "~/a.csv", "append: true")}`, files);
  strike(proxy, [["complete", (forward) => forward().then(() => s3Error(403, "AccessDenied"))]]);
  assert.equal((await resumable.run()).status, "failed");
  await run(copy("in.csv", "~/a.csv", "append: true"), { "in.csv": "n\n2\n" });
  assert.ifError((await resumable.run({ resume: true })).error);
  assert.equal(await bucket.text("a.csv"), "n\n0\n1\n2\n");
});

bucketTest("a store without conditional writes can be added to", async ({ bucket, proxy, run }) => {
  proxy.handle = ({ method, headers }) =>
    method !== "GET" && (headers.has("if-match") || headers.has("if-none-match"))
      ? s3Error(501, "NotImplemented")
      : undefined;
  for (let round = 0; round < 2; round++) await run(copy("in.csv", "~/a.csv", "append: true"), files);
  assert.equal(await bucket.text("a.csv"), "n\n1\n1\n");
});

bucketTest("an object that is replaced while it is read fails the run", async ({ bucket, proxy, failureOf }) => {
  await bucket.put("in.csv", LARGE);
  let replacing;
  proxy.handle = async ({ headers }) => {
    if (!headers.get("range").startsWith("bytes=0-")) await (replacing ??= bucket.put("in.csv", LARGE.toUpperCase()));
  };
  assert.match(await failureOf(copy("~/in.csv", "out.csv")), /~\/in.csv has changed on its server/);
});

bucketTest("the store's region and time are taken up", async ({ bucket, proxy, configure, run }) => {
  await bucket.put("in.csv", "n\n1\n");
  configure({ AWS_REGION: "eu-west-3" });
  await run(copy("~/in.csv", "~/a.csv"));

  configure({ AWS_REGION: "ap-south-1" });
  const elsewhere = { "x-amz-bucket-region": "us-east-1", location: "http://127.0.0.1:1/" };
  const left = strike(proxy, [["get", () => s3Error(301, "PermanentRedirect", "", elsewhere)]]);
  assert.deepEqual([(await run(copy("~/a.csv", "out.csv"))).read("out.csv"), left], ["n\n1\n", []]);

  // This store is ten minutes ahead and allows one, while the real one behind it allows fifteen.
  proxy.handle = ({ headers }) => {
    const now = Date.now() + 600_000, signed = headers.get("x-amz-date").replace(/(..)(..)T(..)(..)/, "-$1-$2T$3:$4:");
    if (Math.abs(Date.parse(signed) - now) < 60_000) return;
    return s3Error(403, "RequestTimeTooSkewed", "", { date: new Date(now).toUTCString() });
  };
  await run(copy("~/in.csv", "~/c.csv"));
  assert.equal(await bucket.text("c.csv"), "n\n1\n");
});

bucketTest("an endpoint that is no store is an error that says so", async ({ proxy, configure, failureOf }) => {
  const failure = () => failureOf(copy("~/*.csv", "out.csv"));
  proxy.handle = () => Response.redirect(`${proxy.url}/login`, 307);
  assert.match(await failure(), /answered 307 .*; check AWS_ENDPOINT_URL/);
  assert.equal(proxy.requests.length, 1);
  configure({ AWS_MAX_ATTEMPTS: "1" });
  proxy.handle = () => new Response("<html><p>Welcome</html>");
  assert.match(await failure(), /answered 200 with something else than S3 would/);
  proxy.handle = ({ kind }) => kind === "put" ? new Response("Thanks") : undefined;
  assert.match(await failureOf(copy("in.csv", "~/${n}.csv"), { "in.csv": "n\n1\n2\n" }), /~\/2.csv: .*has no ETag/);
  configure({ AWS_ENDPOINT_URL: `http://127.0.0.1:${freePort()}`, AWS_MAX_ATTEMPTS: "1" });
  assert.match(await failure(), /can't list ~\/\*.csv: GET http:\/\/127.0.0.1:\d+\/\w+ failed: Connection refused/);
});

bucketTest(
  "no key or token shows in a message, though the store repeats it",
  async ({ proxy, configure, failureOf }) => {
    configure({ AWS_SESSION_TOKEN: "t0ken/with+signs==" });
    proxy.handle = ({ headers }) => {
      const said = `${KEY_ID} ${headers.get("x-amz-security-token")} ${headers.get("authorization")}`;
      return s3Error(
        403,
        "SignatureDoesNotMatch",
        `<Message>${said}</Message><CanonicalRequest>${said}</CanonicalRequest>`,
      );
    };
    const failure = await failureOf(copy("~/in.csv", "out.csv"));
    assert.match(failure, /403 SignatureDoesNotMatch .*check the credentials from AWS_ACCESS_KEY_ID/);
    assert.doesNotMatch(failure, new RegExp(`${KEY_ID}|t0ken|[\\da-f]{64}`));
  },
);

bucketTest("an upload names the algorithm of its checksums, as AWS requires", async ({ proxy, configure, run }) => {
  const sent = async () => {
    proxy.requests.length = 0;
    await run(copy("in.csv", "~/out.csv"), files);
    const [start, part, complete] = proxy.requests,
      listed = /<ChecksumCRC32>(.*)<\/Check/.exec(new TextDecoder().decode(complete.body));
    return [
      start.headers.get("x-amz-checksum-algorithm"),
      part.headers.get("x-amz-checksum-crc32"),
      listed?.[1] ?? null,
    ];
  };
  const sum = Uint8Array.fromHex(crc32(files["in.csv"]).toString(16).padStart(8, "0")).toBase64();
  assert.deepEqual(await sent(), ["CRC32", sum, sum]);
  configure({ AWS_REQUEST_CHECKSUM_CALCULATION: "when_required" });
  assert.deepEqual(await sent(), [null, null, null]);
});
