import { Batch } from "../../data/batch.ts";
import { ValueColumn } from "../../data/column.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Stored } from "../../contracts/envelope.ts";
import { maskRecord } from "../../data/masking.ts";
import { fromPlain } from "../../data/value.ts";
import { LinkSigner } from "./links.ts";
import type { Approval } from "./parked_data.ts";

/** An approval whose owners are to be notified. */
export interface Notice extends Pick<Stored, "id" | "record" | "provenance" | "wakeAt"> {
  approval: Approval;
  isReminder?: boolean;
}

/** Makes the records for `notify_to`: one for each owner who has yet to decide, so that nobody sees another's link. */
export class Notifier {
  #signer?: LinkSigner;

  constructor(readonly context: StepContext) {}

  async batchOf(notices: Notice[]): Promise<Batch> {
    const { plan, step, host } = this.context, now = host.clock.now();
    const addressed = notices.flatMap((notice) => {
      const { owners, approvers } = notice.approval;
      const asked = owners.length > 0 ? owners.filter((owner) => !approvers.includes(owner)) : [null];
      return asked.map((owner, index) => ({ ...notice, owner, index }));
    });
    if (host.baseUrl) this.#signer ??= await LinkSigner.open(await this.context.store.open());
    const facts = await Promise.all(
      addressed.map(async ({ id, wakeAt, approval, isReminder = false, owner }) =>
        fromPlain({
          id,
          flow: plan.name,
          step: step.id,
          title: approval.title,
          owner,
          link: await this.#linkTo(id, approval, owner),
          due: wakeAt === undefined ? null : new Date(wakeAt),
          reminder: isReminder,
        })
      ),
    );
    // Each notice needs an id of its own, or a receiver that drops repeats would drop the later ones.
    const batch = Batch.of(facts, (row) => {
      const { provenance, approval, index } = addressed[row];
      return { ...provenance, path: [...provenance.path ?? [], now, approval.version, index] };
    });
    // As a column of its own, a record at the nesting limit can still be written inside the notice.
    const records = addressed.map(({ record, provenance }) => maskRecord(record, provenance, host.mask));
    return batch.with("record", new ValueColumn(records))
      .with("version", new ValueColumn(addressed.map(({ approval }) => approval.version)));
  }

  async #linkTo(id: string, { version, edited }: Approval, owner: string | null): Promise<string | null> {
    if (!this.#signer || owner === null) return null;
    const { plan, host } = this.context;
    const token = await this.#signer.sign({ flow: plan.name, id, owner, ...edited.length > 0 && { version } });
    return `${host.baseUrl}/approve/${token}`;
  }
}
