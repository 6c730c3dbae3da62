import type { Store } from "../../contracts/store.ts";
import type { Fields } from "../../data/value.ts";
import { readTrail } from "./audit.ts";
import type { Approval, Revision } from "./parked_data.ts";

export const UNEDITED: Revision = { version: 1, edited: [] };

/** The revision after this person has changed these fields. */
export function revised({ version, edited }: Revision, by: string | null, changes: Fields): Revision {
  if (changes.size === 0) return { version, edited };
  const latest = Array.from(changes.keys(), (field) => ({ field, by: by ?? "" }));
  return { version: version + 1, edited: [...edited.filter(({ field }) => !changes.has(field)), ...latest] };
}

/** Approvals that 0.1.0 stored have no revision, but their edits are in the audit trail. */
export class Revisions {
  #fromTrail?: Promise<Map<string, Revision>>;

  constructor(readonly store: Store, readonly flow: string) {}

  async complete(id: string, approval: Approval): Promise<Approval> {
    if (approval.version !== undefined) return approval;
    // An edit of a record that still waits always came with an approval, so one without approvers has no edits.
    const fromTrail = approval.approvers.length > 0 ? await (this.#fromTrail ??= this.#readTrail()) : undefined;
    return { ...approval, ...fromTrail?.get(id) ?? UNEDITED };
  }

  async #readTrail(): Promise<Map<string, Revision>> {
    const revisions = new Map<string, Revision>();
    for await (const [, { id, by, edits }] of readTrail(this.store, this.flow)) {
      if (edits.size > 0) revisions.set(id, revised(revisions.get(id) ?? UNEDITED, by, edits));
    }
    return revisions;
  }
}
