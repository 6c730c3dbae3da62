import { UsageError } from "../util/errors.ts";
import { displayPath } from "../util/paths.ts";
import { isFolder } from "../flow/files.ts";

/**
 * Whether a read-only command has a store to open, since it must not leave a new one behind. A folder that
 * `--data` names must be there.
 */
export function hasData(folder: string, dataFlag: string | undefined): boolean {
  if (isFolder(folder)) return true;
  if (dataFlag === undefined) return false;
  throw new UsageError(`there is no data folder ${displayPath(folder)}; give the one that the run or the server used`);
}
