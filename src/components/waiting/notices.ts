import { Batch } from "../../core/batch.ts";
import type { StepContext } from "../../core/context.ts";
import type { Stored } from "../../core/envelope.ts";
import { fromPlain } from "../../core/value.ts";
import { LinkSigner } from "./links.ts";
import type { Approval } from "./terms.ts";

/** An approval that its owners are to be told of. */
export interface Notice extends Pick<Stored, "id" | "record" | "provenance" | "wakeAt"> {
  approval: Approval;
  isReminder?: boolean;
}

/** Makes the records for `notify_to`: one for each owner who has yet to decide, so that nobody sees another's link. */
export class Notifier {
  #signer?: LinkSigner;

  constructor(readonly context: StepContext) {}

  async batchOf(notices: Notice[]): Promise<Batch> {
    const { plan, step, host, store } = this.context, flow = plan.name, now = host.clock.now();
    const signer = host.baseUrl ? this.#signer ??= await LinkSigner.open(await store.open()) : undefined;
    const addressed = notices.flatMap((notice) => {
      const { owners, approvers } = notice.approval;
      const asked = owners.length > 0 ? owners.filter((owner) => !approvers.includes(owner)) : [null];
      return asked.map((owner, index) => ({ notice, owner, index }));
    });
    const records = await Promise.all(
      addressed.map(async ({ notice: { id, record, wakeAt, approval, isReminder = false }, owner }) => {
        const { version } = approval,
          token = owner &&
            await signer?.sign({ flow, id, owner, version: approval.edited.length > 0 ? version : undefined });
        return fromPlain({
          id,
          flow,
          step: step.id,
          title: approval.title,
          owner,
          link: token ? `${host.baseUrl}/approve/${token}` : null,
          due: wakeAt === undefined ? null : new Date(wakeAt),
          reminder: isReminder,
          record,
          version,
        });
      }),
    );
    // Each notice needs an id of its own, or a receiver that drops repeats would drop the reminders.
    return Batch.of(records, (row) => {
      const { notice: { provenance, approval }, index } = addressed[row];
      return { ...provenance, path: [...provenance.path ?? [], now, approval.version, index] };
    });
  }
}
