import type { FileStorage } from "../../contracts/storage.ts";
import { expandGlob } from "../../util/glob.ts";
import { versionOf } from "../entries.ts";
import { infoOf, moveFile } from "./disk.ts";
import { openLocalInput } from "./input.ts";
import { openPipe } from "./pipe.ts";
import { StagedTransaction } from "./staged.ts";

/** This machine's file system. The path `-` is stdin or stdout. */
export const localFiles: FileStorage = {
  stat: (path) => path === "-" ? { kind: "pipe", size: 0 } : infoOf(path),
  list: expandGlob,
  open: openLocalInput,
  async move({ path, version }, to) {
    const info = infoOf(path);
    if (!info || versionOf(info) !== version) return false;
    await moveFile(path, to, true);
    return true;
  },
  stage: (options) => new StagedTransaction(options),
  appendInPlace: async (options) => new (await import("./in_place.ts")).InPlaceTransaction(options),
  openPipe,
};
