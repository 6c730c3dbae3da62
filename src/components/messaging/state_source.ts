import { Batch } from "../../data/batch.ts";
import { listState, type StateAddress } from "../../messaging/shared_state.ts";
import type { SourceRun } from "../../contracts/source.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Value } from "../../data/value.ts";
import { nameOption } from "./names.ts";

export default defineStep({
  kind: "source",
  type: "state",
  summary: "Gives `{key, value}` for each entry of a scope of shared state, in key order.",
  example: "{ kind: source, type: state, scope: devices }",
  options: { scope: nameOption("The scope.") },
  create: ({ scope }, { store, host, step }) => ({
    async *read({ position }: SourceRun) {
      const timestamp = host.clock.now();
      let after: StateAddress | undefined = position === undefined ? undefined : { scope, key: position as string };
      do {
        const { entries, next } = await listState(await store.open(), scope, timestamp, { after });
        const records = entries.map(({ key, value }) => new Map<string, Value>([["key", key], ["value", value]]));
        const batch = Batch.of(records, (row) => ({ source: step.id, position: entries[row].key, timestamp }));
        yield { batch, position: (next ?? entries.at(-1))?.key };
        after = next;
      } while (after);
    },
  }),
});
