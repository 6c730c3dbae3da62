import type { FileEntry } from "../../contracts/storage.ts";
import { extentOf } from "../remote/reply.ts";
import { addressOf, escapedKey } from "./address.ts";
import type { S3Client, Task } from "./client.ts";
import { S3Error } from "./errors.ts";

/** One version of an object. */
export interface StoredObject extends FileEntry {
  /** Those that a longer version of it should keep. */
  headers: Record<string, string>;
}

const KEPT_HEADER =
  /^(cache-control|content-(type|encoding|language|disposition)|x-amz-(meta-.*|storage-class|server-side-encryption(-aws-kms-key-id)?))$/;

/** Some stores put quotes around an `ETag` in a header and none in a listing. */
export function versionIn(etag: string | null | undefined): string {
  return etag?.replace(/^W\/|"/g, "") ?? "";
}

/** It asks for one byte, since the reply to a `HEAD` can't say why it failed. */
export async function lookUp(client: S3Client, path: string, task: Task): Promise<StoredObject | undefined> {
  try {
    let reply = await client.open({ ...task, method: "GET", path, headers: { range: "bytes=0-0" } });
    if (reply.response.status === 416) {
      reply.close();
      reply = await client.open({ ...task, method: "HEAD", path });
    }
    // Reading to the end frees the connection for the next request.
    await reply.read().catch(() => {}).finally(reply.close);
    const { size = 0, modifiedAt, version, contentType } = extentOf(reply);
    const headers = Object.fromEntries([...reply.response.headers].filter(([name]) => KEPT_HEADER.test(name)));
    return { kind: "file", path, size, modifiedAt, version: versionIn(version), contentType, headers };
  } catch (error) {
    if (error instanceof S3Error && error.status === 404 && ["NoSuchKey", ""].includes(error.code)) return undefined;
    throw error;
  }
}

/** The headers with which a write succeeds only while this object, or else none, is at its path. */
export function whileThereIs(object: Pick<FileEntry, "version"> | undefined): Record<string, string> {
  return object ? { "if-match": `"${object.version}"` } : { "if-none-match": "*" };
}

/** The headers with which the store takes a body from this version of an object. */
export function copying({ path, version }: StoredObject): Record<string, string> {
  const { bucket, key } = addressOf(path);
  return { "x-amz-copy-source": `/${bucket}/${escapedKey(key)}`, "x-amz-copy-source-if-match": `"${version}"` };
}
