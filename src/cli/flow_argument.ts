import { UsageError } from "../util/errors.ts";
import { flowFiles, isFolder } from "../flow/files.ts";
import { describeName } from "../formats/mod.ts";
import { isWebAddress, withoutSecrets } from "../util/paths.ts";

/** Refuses what people name by mistake where one flow file belongs. */
export function flowFile(given: string): string {
  const path = withoutSecrets(given);
  if (isFolder(path)) {
    throw new UsageError(`${path} is a folder; name one flow file in it, such as ${flowFiles([path])[0]}`);
  }
  const { format, compression } = describeName(path);
  // A flow may be written as JSON, or be saved as plain text.
  if (isWebAddress(path) || compression !== "none" || (format && format !== "json" && format !== "text")) {
    throw new UsageError(
      `${path} is data and no flow; the flow comes first, as in: sohara run flow.yaml ${path}. Or give steps, as in -e 'limit: 10'`,
    );
  }
  return path;
}
