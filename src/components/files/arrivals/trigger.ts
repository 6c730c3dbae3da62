import { type Checked, opt } from "../../../contracts/options.ts";
import { defineTrigger } from "../../../contracts/trigger.ts";
import { namesOf, READABLE_FORMATS } from "../../../formats/mod.ts";
import { readOptions } from "../../../formats/options.ts";
import { SoharaError } from "../../../util/errors.ts";
import { isWebAddress, schemeOf } from "../../../util/paths.ts";

const options = {
  path: opt.storagePath("A folder, an `s3://` prefix, or a pattern such as `inbox/**/*.csv`."),
  done: opt.storagePath("The folder to which a file is moved once its records have committed.").optional(),
  failed: opt.storagePath("The folder for a file that can't be read, or whose event fails.").optional(),
  settle: opt.duration("How long a local file must stay unchanged to count as complete.").default("2s"),
  poll_interval: opt.duration("How often it looks for files. The default is 500ms, and 5s on S3.").refine(
    (interval) => {
      if (interval === 0) throw new SoharaError("it must be more than 0");
      return interval;
    },
  ).optional(),
  format: opt.choice(namesOf(READABLE_FORMATS), "By default each file's name tells, or else its first bytes.")
    .optional(),
  ...readOptions,
};

export type FileTriggerOptions = Checked<typeof options>;

export default defineTrigger({
  type: "file",
  main: "path",
  worker: { name: "files", summary: "Watches folders and buckets for new files." },
  summary: "Fires once for each complete new file, with its rows as the records.",
  details: "Hidden and temporary files are left alone, and a file that is replaced fires again. " +
    "See [watching files](watching.md#a-folder-of-new-files).",
  example: "{ type: file, path: inbox, done: inbox/done, failed: inbox/failed }",
  options,
  payload: { type: "object", description: "One row of the file." },
  check({ path, done, failed }) {
    if (path === "-" || isWebAddress(path)) {
      throw new SoharaError('"path" must be a folder or an s3:// prefix, as nothing else can be listed');
    }
    for (const [name, folder] of Object.entries({ done, failed })) {
      if (folder === undefined) continue;
      if (schemeOf(folder) !== schemeOf(path) || folder === "-") {
        throw new SoharaError(`files are moved within one storage, so "${name}" must lie where "path" does`);
      }
      if (`${path}/`.startsWith(folder.replace(/\/*$/, "/"))) {
        throw new SoharaError(`"${name}" holds the files that are watched; name a folder inside it or beside it`);
      }
    }
  },
  namesRecords: true,
  admits: (options) => ({
    contentsOf: async (metadata, context) => (await import("./contents.ts")).contentsOf(options, metadata, context),
  }),
  bind: async (options, context) => (await import("./watcher.ts")).watch(options, context),
});
