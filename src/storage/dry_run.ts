import type { FileStorage } from "../contracts/storage.ts";
import { displayPath } from "../util/paths.ts";

/** The storage for a sink in a dry run. It hides the files that exist, and writes `name.trial.ext` beside each. */
export function sparingFiles(storage: FileStorage): FileStorage {
  const isFile = async (path: string) => (await storage.stat(path))?.kind === "file";
  return {
    stat: async (path) => await isFile(path) ? undefined : await storage.stat(path),
    list: (pattern) => storage.list(pattern),
    open: (path) => storage.open(path),
    openPipe: storage.openPipe?.bind(storage),
    async stage(options) {
      const transaction = await storage.stage(options), begin = transaction.begin.bind(transaction);
      transaction.begin = async (path, append) => {
        let free = path;
        for (let count = 1; await isFile(free); count++) {
          free = path.replace(/(\.\w+(\.(gz|zst))?)?$/i, `.trial${count > 1 ? `-${count}` : ""}$&`);
        }
        if (free !== path) {
          options.context.log("info", `a dry run leaves ${displayPath(path)} alone, and writes ${displayPath(free)}`);
        }
        return await begin(free, append);
      };
      return transaction;
    },
  };
}
