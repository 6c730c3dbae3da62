import assert from "node:assert/strict";
import fc from "fast-check";
import { urlOf } from "../../../src/storage/s3/address.ts";
import { readSettings } from "../../../src/storage/s3/settings.ts";
import { parseXml } from "../../../src/storage/s3/xml.ts";
import { certificateFolder } from "../../support/certificates.ts";
import { scratch, sohara } from "../../support/cli.ts";
import { utf8 } from "../../support/formats.ts";
import { isolated, KEY_ID, proxyTo, s3Error, s3Test, SECRET, sharedMinio } from "../../support/s3.ts";

Deno.test("the address follows from the variables, and else from the profile", async () => {
  using home = scratch({
    ".aws/config": `[default]\nregion = eu-west-1
[profile own]\nendpoint_url = https://own.test/base/\ns3 =\n  addressing_style = virtual
[profile listed]\nendpoint_url = https://other.test\nservices = ours
[services ours]\ns3 =\n  endpoint_url = http://listed.test:9000\n`,
  });
  const url = async (variables, bucket = "b") =>
    urlOf({ bucket, key: "a b" }, {}, await readSettings({ HOME: home.cwd, ...variables })).href;
  for (
    const [variables, expected, bucket] of [
      [{ HOME: "/nonexistent" }, "https://b.s3.us-east-1.amazonaws.com/a%20b"],
      [{ AWS_REGION: "" }, "https://b.s3.eu-west-1.amazonaws.com/a%20b"],
      [{}, "https://s3.eu-west-1.amazonaws.com/b.c/a%20b", "b.c"],
      [{ AWS_DEFAULT_REGION: "cn-north-1" }, "https://b.s3.cn-north-1.amazonaws.com.cn/a%20b"],
      [{ AWS_USE_DUALSTACK_ENDPOINT: "true" }, "https://b.s3.dualstack.eu-west-1.amazonaws.com/a%20b"],
      [{ AWS_S3_ADDRESSING_STYLE: "path" }, "https://s3.eu-west-1.amazonaws.com/b/a%20b"],
      [{ AWS_PROFILE: "own" }, "https://b.own.test/base/a%20b"],
      [{ AWS_PROFILE: "own", AWS_ENDPOINT_URL: "http://127.0.0.1:1" }, "http://127.0.0.1:1/b/a%20b"],
      [{ AWS_PROFILE: "listed" }, "http://listed.test:9000/b/a%20b"],
      [{ AWS_ENDPOINT_URL: "http://any.test", AWS_ENDPOINT_URL_S3: "http://s3.test" }, "http://s3.test/b/a%20b"],
    ]
  ) assert.equal(await url(variables, bucket), expected);
  await assert.rejects(url({ AWS_PROFILE: "none" }), /the profile "none" is in neither/);
  await assert.rejects(url({ AWS_REGION: "x.test/" }), /is no region/);
  await assert.rejects(url({ AWS_ENDPOINT_URL: "localhost:9000" }), /must be a URL/);
  await assert.rejects(url({ AWS_ENDPOINT_URL: "http://id:hunter2@s3.test" }), /^(?!.*hunter2).*with no user/);
});

Deno.test("any key comes back from its URL and from a reply, and a reply that is cut is no document", () => {
  const keys = fc.string({ unit: "grapheme", minLength: 1 }).filter((key) => !/(^|\/)\.\.?(\/|$)/.test(key));
  const settings = { endpoint: new URL("http://s3.test"), addressing: "path" };
  fc.assert(
    fc.property(keys, fc.nat(), (key, cut) => {
      const url = urlOf({ bucket: "b", key }, { prefix: key }, settings);
      assert.deepEqual([decodeURIComponent(url.pathname), url.searchParams.get("prefix")], [`/b/${key}`, key]);
      const xml = utf8(`<List><Key>${key.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`)}</Key></List>`);
      assert.equal(parseXml(xml).get("Key"), key);
      assert.equal(parseXml(xml.subarray(0, cut % xml.length)), undefined);
    }),
    { seed: 1 },
  );
});

/** AWS's libraries read the variables of the process, so these tests start one. */
function test(name, work) {
  s3Test(name, async () => {
    const minio = await sharedMinio(), bucket = await minio.newBucket();
    await bucket.put("in.csv", "n\n1\n");
    using home = scratch();
    const read = (env) =>
      sohara(["convert", `${bucket.root}/in.csv`, "--to", "csv"], {
        cwd: home.cwd,
        env: { ...isolated(minio.url), AWS_CONFIG_FILE: home.path("config"), ...env },
      });
    const reads = async (env) => assert.deepEqual(await read(env), { code: 0, stdout: "n\n1\n", stderr: "" });
    await work({ minio, bucket, home, read, reads, keys: await minio.temporaryKeys() });
  });
}

const asRole = ({ SessionToken, ...keys }) => Response.json({ ...keys, Code: "Success", Token: SessionToken });

test("keys come from variables, and else from a profile or its program", async ({ minio, home, read, reads, keys }) => {
  home.write(
    "credentials",
    `[default]\naws_access_key_id = wrong\naws_secret_access_key = wrong
[work]\naws_access_key_id = ${keys.AccessKeyId}\naws_secret_access_key = ${keys.SecretAccessKey}
aws_session_token = ${keys.SessionToken}\n`,
  );
  home.write("keys.json", JSON.stringify({ Version: 1, ...keys }));
  home.write(
    "config",
    `[profile program]\ncredential_process = cat keys.json
[profile broken]\ncredential_process = cat keys.json >&2 && false hunter2
[profile role]\nrole_arn = arn:aws:iam::123456789012:role/reader\nsource_profile = root
[profile root]\naws_access_key_id = ${KEY_ID}\naws_secret_access_key = ${SECRET}\n`,
  );
  const env = { AWS_SHARED_CREDENTIALS_FILE: home.path("credentials"), AWS_ENDPOINT_URL_STS: minio.url };
  await reads({ ...env, AWS_ACCESS_KEY_ID: KEY_ID, AWS_SECRET_ACCESS_KEY: SECRET });
  for (const AWS_PROFILE of ["work", "program", "role"]) await reads({ ...env, AWS_PROFILE });
  assert.match((await read(env)).stderr, /403 InvalidAccessKeyId .*check the credentials from the profile "default"/);
  const { stderr } = await read({ AWS_PROFILE: "broken" });
  assert.match(stderr, /no credentials from the profile "broken": its credential_process failed\n/);
  assert.ok(!stderr.includes(keys.SecretAccessKey) && !stderr.includes("hunter2"));
});

test("the machine's role is used only when asked for", async ({ minio, bucket, read, reads, keys }) => {
  await using metadata = proxyTo(minio, ({ url: { pathname }, headers }) => {
    if (pathname === "/latest/api/token") return new Response("ticket");
    if (headers.get("x-aws-ec2-metadata-token") !== "ticket") return new Response(null, { status: 401 });
    return pathname.endsWith("/reader") ? asRole(keys) : new Response("reader");
  });
  const env = { AWS_EC2_METADATA_SERVICE_ENDPOINT: metadata.url };
  assert.match(
    (await read(env)).stderr,
    /403 AccessDenied .*no credentials were found.*AWS_EC2_METADATA_DISABLED=false/,
  );
  assert.equal(metadata.requests.length, 0);
  await reads({ ...env, AWS_EC2_METADATA_DISABLED: "false" });
  metadata.requests.length = 0;
  await bucket.allow("s3:GetObject");
  await reads(env);
  assert.equal(metadata.requests.length, 0);
});

test("a container's keys are fetched again once they have expired", async ({ minio, reads, keys }) => {
  let fetches = 0;
  await using container = proxyTo(minio, () => asRole(fetches++ === 0 ? { ...keys, SessionToken: "stale" } : keys));
  await using store = proxyTo(
    minio,
    ({ headers }) => headers.get("x-amz-security-token") === "stale" ? s3Error(400, "ExpiredToken") : undefined,
  );
  await reads({ AWS_CONTAINER_CREDENTIALS_FULL_URI: container.url, AWS_ENDPOINT_URL: store.url });
  assert.equal(fetches, 2);
});

test("a bucket can be named in the host", async ({ minio, bucket, reads }) => {
  // No name has to be resolved, as the proxy gets every request.
  await using proxy = proxyTo(minio);
  const route = { HTTP_PROXY: proxy.url, http_proxy: proxy.url, NO_PROXY: "", no_proxy: "" };
  await reads({ ...bucket.env, ...route, AWS_ENDPOINT_URL: "http://s3.localhost", AWS_S3_ADDRESSING_STYLE: "virtual" });
  assert.equal(proxy.requests[0].url.href, `http://${bucket.name}.s3.localhost/in.csv`);
});

test("a web identity is traded for keys", async ({ minio, home, reads, keys }) => {
  home.write("token", "signed-by-the-cluster");
  await using sts = proxyTo(minio, () => {
    const fields = Object.entries(keys).map(([name, value]) => `<${name}>${value}</${name}>`).join("");
    const action = "AssumeRoleWithWebIdentity";
    return new Response(
      `<${action}Response><${action}Result><Credentials>${fields}</Credentials></${action}Result></${action}Response>`,
    );
  });
  const AWS_ROLE_ARN = "arn:aws:iam::123456789012:role/reader";
  await reads({ AWS_WEB_IDENTITY_TOKEN_FILE: home.path("token"), AWS_ROLE_ARN, AWS_ENDPOINT_URL_STS: sts.url });
  assert.match(new TextDecoder().decode(sts.requests[0].body), /WebIdentityToken=signed-by-the-cluster/);
});

test("a private authority is trusted once it is named", async ({ minio, bucket, read, reads }) => {
  using certificates = certificateFolder();
  certificates.selfSigned("ca");
  certificates.issue("store", { by: "ca", extensions: "subjectAltName=IP:127.0.0.1" });
  await using store = proxyTo(minio, undefined, {
    cert: certificates.read("store.crt"),
    key: certificates.read("store.key"),
  });
  const env = { ...bucket.env, AWS_ENDPOINT_URL: store.url, AWS_MAX_ATTEMPTS: "1" };
  assert.match((await read(env)).stderr, /UnknownIssuer; to trust a private authority/);
  await reads({ ...env, AWS_CA_BUNDLE: certificates.path("ca.crt") });
});
