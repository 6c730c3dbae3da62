import { isFolder } from "../../flow/files.ts";
import { dataFolderOf } from "../../runtime/data.ts";
import { readAddress } from "../../server/admin/discovery.ts";
import { UsageError } from "../../util/errors.ts";

/** Of this folder and those in it, the one that a server has now, or else the only one with data. `fallback` is for when none has. */
export function servedFolder(data: string | undefined, fallback?: string): string {
  if (data || Deno.env.get("SOHARA_DATA")) return ".";
  const withData = [".", ...Array.from(Deno.readDirSync("."), ({ name }) => name)]
    .filter((folder) => isFolder(dataFolderOf({ folder })));
  const live = withData.filter((folder) => readAddress(dataFolderOf({ folder })));
  const folders = live.length > 0 ? live : withData;
  if (folders.length === 1) return folders[0];
  if (folders.length === 0 && fallback) return fallback;
  throw new UsageError("name the flow file or the folder that is served, after the other arguments");
}
