import { join } from "pathe";
import { flowFiles, isFolder, yamlFilesIn } from "../../flow/files.ts";
import { type Page, pageAcross, type Paging } from "../../util/page.ts";
import { AdminClient, isWorkerFlow } from "../admin_client.ts";
import { EXIT } from "../command.ts";
import { type Listing, type ListInput, printListing } from "../listing.ts";
import { reportError } from "../report.ts";
import type { ListQuery, Lists, StoredClient } from "./client.ts";
import { withClient } from "./connect.ts";
import type { StoredInput } from "./declarations.ts";
import { checkStep, NOUNS } from "./selection.ts";

type Layout<Item> = Pick<Listing<Item>, "columns" | "details">;

/** Prints a list of the stored records of a flow, or of each flow in a folder. Gives the exit status. */
export async function printStored<Name extends keyof typeof NOUNS>(
  name: Name,
  query: ListQuery,
  layout: Layout<Lists[Name]>,
  input: StoredInput & ListInput,
): Promise<number> {
  type Item = Lists[Name];
  const noun = NOUNS[name];
  const pageOf = (client: StoredClient, { after, limit }: Paging) =>
    client.list(name, { ...query, after, limit: limit! });
  if (!isFolder(input.flow)) {
    return await withClient(input, (client) => {
      const page = async (paging: Paging) => {
        const found = await pageOf(client, paging);
        if (found.items.length === 0) checkStep(client, query.step);
        return found;
      };
      return printListing({ ...layout, noun, page }, input);
    });
  }

  // A cursor names a flow by its position among the files, which is shorter to type than its path.
  const files = await flowsIn(input), positions = files.map((_, index) => String(index));
  let status: number = EXIT.success;
  // A flow that can't be opened is reported, and hides no other.
  const pageOfFile = async (position: string, paging: Paging) => {
    const flow = files[Number(position)];
    let found: Page<Item> = { items: [] };
    const own = await withClient({ ...input, flow }, async (client) => void (found = await pageOf(client, paging)))
      .catch((error) => reportError(error, input.debug));
    status = Math.max(status, own);
    return { ...found, items: found.items.map((item) => ({ flow, ...item })) };
  };
  await printListing<Item & { flow: string }>({
    ...layout,
    noun,
    page: (paging) => pageAcross(positions, paging, pageOfFile),
    columns: { flow: ({ flow }) => flow, ...layout.columns },
  }, input);
  return status;
}

/** The folder's flow files, and the flows that its server has made for workers. A server that fails hides no file. */
async function flowsIn(input: StoredInput): Promise<string[]> {
  const admin = await AdminClient.ofServer(input.flow, input),
    served = await admin?.list("flows").catch(() => []) ?? [];
  const others = served.filter(({ file }) => !file).map(({ name }) => join(input.flow, name)).filter(isWorkerFlow);
  return others.length > 0 ? [...yamlFilesIn(input.flow), ...others] : flowFiles([input.flow]);
}
