import type { FileEntry } from "../../contracts/storage.ts";
import { checkWritable } from "./address.ts";
import type { S3Client, Task } from "./client.ts";
import { isConflict } from "./errors.ts";
import { copying, lookUp, type StoredObject, whileThereIs } from "./objects.ts";
import { Upload } from "./upload.ts";
import { temporaryFolder, Uploads } from "./uploads.ts";

/** The most that S3 copies in one request. */
const MAX_COPY_BYTES = 5 * 2 ** 30;

/** S3 has no move, so this is a copy within the store and then a deletion. */
export async function moveObject(
  client: S3Client,
  { path, version }: Pick<FileEntry, "path" | "version">,
  to: string,
): Promise<boolean> {
  checkWritable(to);
  const task = { purpose: `move ${path} to ${to}` }, object = await lookUp(client, path, task);
  if (object?.version !== version) return false;
  if (path === to) return true;
  try {
    if (object.size > MAX_COPY_BYTES) await copyInParts(client, object, to, task);
    else await client.xml({ ...task, method: "PUT", path: to, headers: copying(object) }, "CopyObjectResult");
  } catch (error) {
    if (isConflict(error)) return false;
    throw error;
  }
  // A version that has come meanwhile stays. Many stores ignore a deletion's condition, so it is looked at again first.
  if ((await lookUp(client, path, task))?.version !== version) return true;
  await client.fetch({ ...task, method: "DELETE", path, headers: whileThereIs(object) }).catch((error) => {
    if (!isConflict(error)) throw error;
  });
  return true;
}

async function copyInParts(client: S3Client, base: StoredObject, path: string, task: Task): Promise<void> {
  // If the upload can't be aborted, the copy's own failure says why.
  const uploads = new Uploads(client, temporaryFolder(client), () => {});
  try {
    await uploads.sweep();
    await new Upload(uploads, { path, base, length: 0 }, task).complete(0);
  } finally {
    await uploads.close();
  }
}
