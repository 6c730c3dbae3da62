import { dirname } from "pathe";
import { fromBytes } from "../data/codec.ts";
import { pagesOf } from "../contracts/store.ts";
import { unlessMissing } from "../util/paths.ts";
import { MEMBER_FILES, ServedKeys } from "./keys.ts";
import { writeMemberships } from "./memberships.ts";
import type { ServedFlow } from "./served_flow.ts";
import type { Services } from "./services.ts";

/** A file may be missing only briefly, as during a change of branch, and its flow must then miss no message. */
const GRACE = 10 * 60_000;

/** Takes flows whose files are gone out of their groups, which would otherwise keep their topics from being trimmed. */
export class DeletedFlows {
  /** By flow, when it was first found gone. */
  #since = new Map<string, number>();

  constructor(readonly services: Services) {}

  async sweep(served: readonly ServedFlow[]): Promise<void> {
    const { store, clock, log } = this.services, since = new Map<string, number>();
    for (const { key, value } of (await Array.fromAsync(pagesOf(store, MEMBER_FILES))).flat()) {
      const flow = key.at(-1) as string, keys = new ServedKeys(flow), file = fromBytes<string>(value);
      const isRenamed = served.some(({ plan }) => plan.file === file);
      if (served.some(({ name }) => name === flow) || !(isRenamed || isDeleted(file))) continue;
      // Another server may have it from another file.
      if ((await store.holders(keys.member(0))).length > 0) continue;
      since.set(flow, this.#since.get(flow) ?? clock.now());
      if (clock.now() - since.get(flow)! < GRACE) continue;
      for (const topic of await writeMemberships(store, keys, [])) {
        const offsets = (await topic.groups(store)).map(({ offset }) => offset);
        if (offsets.length > 0) await store.commit({ trims: [{ log: topic.log, before: Math.min(...offsets) }] });
      }
      log({ level: "warn", flow, message: "its file is gone, so topics no longer keep messages for it" });
    }
    this.#since = since;
  }
}

/** If its folder is missing too, the file may have been moved with it, or be on another machine. */
function isDeleted(file: string): boolean {
  const exists = (path: string) => unlessMissing(() => Deno.statSync(path)) !== undefined;
  return !exists(file) && exists(dirname(file));
}
