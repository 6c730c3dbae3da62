import { type Checked, opt } from "../../contracts/options.ts";
import type { Key } from "../../contracts/store.ts";
import type { Site } from "../../contracts/trigger.ts";
import { fieldsOption } from "../../messaging/change_filter.ts";
import { postgres } from "../../sql/postgres/dialect.ts";
import { addressOf } from "../../sql/options.ts";
import { SoharaError } from "../../util/errors.ts";
import { sha256 } from "../../util/hash.ts";

export const EVENTS = ["created", "updated", "deleted", "truncated"] as const;
export type ChangeKind = typeof EVENTS[number];

const NAME_BYTES = 63;

export const OPTIONS = {
  url: opt.text(`The database: \`${postgres.exampleUrl}\`.`).refine((url) => {
    if (postgres.schemes.includes(url.split("://", 1)[0])) return addressOf(url, ".").url!;
    throw new SoharaError(`write it as ${postgres.exampleUrl}`);
  }),
  tables: opt.list(opt.text(), "The tables, each perhaps with its schema: `sales.orders`.").refine((tables) => {
    if (tables.length === 0) throw new SoharaError("name at least one table");
    return tables;
  }),
  events: opt.list(opt.choice(EVENTS), "Only these kinds of change.").default(EVENTS),
  fields: fieldsOption,
  snapshot: opt.flag("First fire `created` for the rows that a table has already.").default(false),
  old: opt.choice(["row", "key"], "What `old` must hold. `row` needs tables with `REPLICA IDENTITY FULL`.").default(
    "row",
  ),
  slot: opt.text("Names the replication slot and the publication. The default is `sohara_FLOW_TRIGGER`.").optional()
    .refine((name) => {
      if (/^[a-z0-9_]+$/.test(name) && name.length <= NAME_BYTES) return name;
      throw new SoharaError(`the name of a slot has up to ${NAME_BYTES} lower-case letters, digits and underscores`);
    }),
  adopt_slot: opt.flag("Read a slot that this data folder did not make, whose other reader then loses changes.")
    .default(false),
  order: opt.choice(["commit", "row"], "Which changes wait behind one that must wait: all, or just those of its row.")
    .default("commit"),
  if_lost: opt.choice(["stop", "start_over"], "What to do if changes can no longer be read, as when the slot is gone.")
    .default("stop"),
};

export type CaptureOptions = Checked<typeof OPTIONS>;

export function slotOf({ slot }: CaptureOptions, { flow, step }: Site): string {
  const given = `sohara_${flow}_${step.id}`, name = given.toLowerCase().replace(/[^a-z0-9]/g, "_");
  const tellsApart = name.length <= NAME_BYTES && /^[ -~]*$/.test(given);
  return slot ?? (tellsApart ? name : `${name.slice(0, NAME_BYTES - 9)}_${sha256(given).slice(0, 8)}`);
}

/**
 * Names the lease of the node that reads the slot, and starts the keys of its entries. They go by the slot and not by the
 * trigger, so that one which is switched off or renamed keeps its place.
 */
export function keyOfSlot(slot: string): Key {
  return ["postgres-slot", slot];
}
