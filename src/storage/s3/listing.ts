import type { FileEntry } from "../../contracts/storage.ts";
import { SoharaError } from "../../util/errors.ts";
import { addressOf } from "./address.ts";
import type { S3Client } from "./client.ts";
import { versionIn } from "./objects.ts";

export const hasWildcard = (pattern: string): boolean => /[*?[{]/.test(pattern);

/** The objects that a pattern matches, sorted. As on a disk, an object whose key is the pattern itself is the only one. */
export async function search(client: S3Client, pattern: string): Promise<FileEntry[]> {
  const { bucket, key } = addressOf(pattern), root = pattern.slice(0, pattern.length - key.length);
  // The store narrows a listing by the text before the first wildcard, and to one folder where no other can match.
  const start = /^(?:[^\\*?[{(]|\\.)*?(?=[*?[{]|[!+@]?\(|\\?$)/s.exec(key)![0], prefix = start.replace(/\\(.)/gs, "$1");
  const delimiter = /\/|\*\*/.test(key.slice(start.length)) ? undefined : "/";
  const isWanted = await (await import("../../util/glob_search.ts")).globMatcher(pattern), found: FileEntry[] = [];
  let token: string | undefined;
  do {
    const query = { "list-type": "2", "encoding-type": "url", prefix, delimiter, "continuation-token": token };
    const request = { purpose: `list ${pattern}`, method: "GET", path: `s3://${bucket}`, query } as const;
    const { root: page } = await client.xml(request, "ListBucketResult");
    const isEncoded = page.get("EncodingType") === "url";
    for (const object of page.all("Contents")) {
      const name = object.get("Key") ?? "",
        path = root + (isEncoded ? decodeURIComponent(name.replaceAll("+", " ")) : name);
      // A console makes a folder as an empty object whose key ends in a slash.
      if (path.endsWith("/") || path !== pattern && !isWanted(path)) continue;
      const size = Number(object.get("Size")), modifiedAt = Date.parse(object.get("LastModified") ?? "") || undefined;
      found.push({ kind: "file", path, size, modifiedAt, version: versionIn(object.get("ETag")) });
      if (path === pattern) return found.slice(-1);
    }
    const isCut = page.get("IsTruncated") === "true", next = isCut ? page.get("NextContinuationToken") : undefined;
    if (isCut && (!next || next === token)) {
      throw new SoharaError(`can't list ${pattern}: the store cuts the listing short, and does not say how to go on`);
    }
    token = next;
  } while (token);
  return found.sort((a, b) => a.path < b.path ? -1 : 1);
}
