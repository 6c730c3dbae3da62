import type { VNode } from "preact";
import type { BacklogRecord } from "../../../api/mod.ts";
import { call, type Held } from "../client.ts";
import { ActionButton } from "../parts/actions.tsx";
import { Data } from "../parts/data.tsx";
import { outcomeOf } from "../parts/decision.tsx";
import { Time } from "../parts/labels.tsx";
import { Empty, View } from "../parts/layout.tsx";
import { RecordBrowser, RecordFacts } from "../parts/record_browser.tsx";

export function Backlog(): VNode {
  return (
    <View title="Backlogs" note="Records that wait for a destination which is down or slow. They are sent in order.">
      <RecordBrowser
        view="backlog"
        countAt={(_flow, _step, { backlog }) =>
          backlog}
        load={(query, signal) =>
          call("GET /admin/backlog", { query, signal })}
        headline={({ error }) => error ?? "Waits for its call"}
        detail={(item) => <Detail item={item} />}
        empty={<Empty icon="check" title="Every destination keeps up" />}
      />
    </View>
  );
}

function Detail({ item }: { item: Held<BacklogRecord> }): VNode {
  const { id, error, down_since, queued, record } = item;
  return (
    <>
      {error && <p class="callout warn mono">{error}</p>}
      <RecordFacts of={item} more={{ "Down since": down_since && <Time at={down_since} />, Queued: queued }} />
      <Data value={record} />
      <div class="row">
        <ActionButton
          label="Make it a dead letter"
          icon="alert"
          look="danger"
          action={async () => outcomeOf(await call("POST /admin/backlog/:id/fail", { params: { id } }))}
        />
      </div>
    </>
  );
}
