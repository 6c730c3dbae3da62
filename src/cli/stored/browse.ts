import type { Page, Paging } from "../../util/page.ts";
import { noPage } from "../../stored/service/desk.ts";
import { flowFiles, isFolder } from "../../flow/files.ts";
import { EXIT } from "../command.ts";
import { type Listing, type ListInput, printListing } from "../listing.ts";
import { reportError } from "../report.ts";
import type { Counter, SharedInput } from "./counter.ts";
import { checkStep } from "./requests.ts";
import { visit } from "./visit.ts";

interface Shelf<Item> extends Omit<Listing<Item>, "page"> {
  page(counter: Counter, paging: Paging): Promise<Page<Item>>;
}

type BrowseInput = SharedInput & ListInput & { step?: string };

/** Lists the stored records of a flow, or of each flow in a folder. Gives the exit status. */
export function browse<Item>(shelf: Shelf<Item>, input: BrowseInput): Promise<number> {
  if (isFolder(input.flow)) return browseFolder(shelf, input);
  return visit(input, (counter) => {
    const page = async (paging: Paging) => {
      const found = await shelf.page(counter, paging);
      if (found.items.length === 0) checkStep(counter, input.step);
      return found;
    };
    return printListing({ ...shelf, page }, input);
  });
}

/** A flow that can't be visited is reported, and hides no other. */
async function browseFolder<Item>(shelf: Shelf<Item>, input: BrowseInput): Promise<number> {
  const files = flowFiles([input.flow]);
  let status: number = EXIT.success;

  // A mark is the place of a flow among the files, and that flow's own mark if its first page has been listed.
  const page = async ({ after: mark = "0:", limit = Infinity }: Paging) => {
    const [, first, ownMark] = /^(\d+):(.+)?$/s.exec(mark) ?? [];
    if (!files[Number(first)]) throw noPage(mark);
    const items: (Item & { flow: string })[] = [];
    let next: string | undefined;
    for (let index = Number(first), after: string | undefined = ownMark; index < files.length && !next; index++) {
      const flow = files[index], room = limit - items.length;
      const visited = await visit({ ...input, flow }, async (counter) => {
        const found = await shelf.page(counter, { after, limit: Math.max(room, 1) });
        if (room > 0) items.push(...found.items.map((item) => ({ flow, ...item })));
        if (room > 0 ? found.next : found.items[0]) next = `${index}:${room > 0 ? found.next : ""}`;
      }).catch((error) => reportError(error, input.debug));
      status = Math.max(status, visited);
      after = undefined;
    }
    return { items, next };
  };

  const columns = { flow: ({ flow }: { flow: string }) => flow, ...shelf.columns };
  await printListing<Item & { flow: string }>({ ...shelf, page, columns }, input);
  return status;
}
