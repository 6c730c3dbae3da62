import assert from "node:assert/strict";
import { STORAGES } from "../../../src/storage/mod.ts";
import { S3Storage } from "../../../src/storage/s3/mod.ts";
import { Project } from "../../checkpoint/support.ts";
import { proxyTo, s3Test, sharedMinio } from "../../support/s3.ts";

/** About 17 MB, which makes three parts. Each line differs from the others. */
export const LARGE = "n,text\n" +
  Array.from({ length: 17_000 }, (_, index) => `${index + 1},${`x${index}`.padEnd(1000, "-")}\n`).join("");

/** Compares texts that are too long to show. */
export function assertSame(actual, expected) {
  assert.ok(actual === expected, `it has ${actual?.length} characters, and should have ${expected.length} others`);
}

/** A flow that copies records. `~` stands for the bucket. */
export const copy = (from, to, more = "") =>
  `steps:
  - { kind: source, type: file, path: ${JSON.stringify(from)} }
  - { type: trap }
  - { kind: sink, type: file, path: ${JSON.stringify(to)}, ${more} }\n`;

/** A test with a bucket of its own behind a proxy, and flows in this process. It must leave no upload unfinished. */
export function bucketTest(name, work) {
  s3Test(name, async () => {
    const minio = await sharedMinio(), bucket = await minio.newBucket(), real = STORAGES.get("s3"), projects = [];
    await using proxy = proxyTo(minio);
    const configure = (variables) => {
      const storage = new S3Storage(() => ({ ...bucket.env, AWS_ENDPOINT_URL: proxy.url, ...variables }));
      STORAGES.set("s3", () => storage);
      return storage;
    };
    const project = (flow, files) => projects[projects.push(new Project(flow.replaceAll("~", bucket.root), files)) - 1];
    const failureOf = async (flow, files) =>
      (await project(flow, files).run()).error?.message.replaceAll(bucket.root, "~") ?? "";
    const run = async (flow, files) => {
      const made = project(flow, files);
      assert.ifError((await made.run()).error);
      return made;
    };
    try {
      await work({ bucket, proxy, storage: configure(), configure, project, run, failureOf });
      assert.deepEqual(await bucket.uploads(), []);
    } finally {
      STORAGES.set("s3", real);
      for (const each of projects) each[Symbol.dispose]();
    }
  });
}
