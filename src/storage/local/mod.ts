import type { FileStorage } from "../../contracts/storage.ts";
import { expandGlob } from "../../util/glob.ts";
import { statIfExists } from "./disk.ts";
import { openLocalInput } from "./input.ts";
import { openPipe } from "./pipe.ts";
import { StagedTransaction } from "./staged.ts";

/** This machine's file system. The path `-` is stdin or stdout. */
export const localFiles: FileStorage = {
  stat(path) {
    if (path === "-") return { kind: "pipe", size: 0 };
    const stat = statIfExists(path);
    return stat && {
      kind: stat.isFile ? "file" : stat.isDirectory ? "folder" : "pipe",
      size: stat.size,
      modifiedAt: stat.mtime?.getTime(),
    };
  },
  list: expandGlob,
  open: openLocalInput,
  stage: (options) => new StagedTransaction(options),
  appendInPlace: async (options) => new (await import("./in_place.ts")).InPlaceTransaction(options),
  openPipe,
};
