import type { VNode } from "preact";
import { call } from "../client.ts";
import { dateAndTime } from "../format.ts";
import { isApproveStep } from "../live.ts";
import { Data } from "../parts/data.tsx";
import { Time } from "../parts/labels.tsx";
import { Empty, View } from "../parts/layout.tsx";
import { RecordBrowser, RecordFacts } from "../parts/record_browser.tsx";

export function Waiting(): VNode {
  return (
    <View
      title="Waiting"
      note="Records that are parked until a signal, a time, their next try or the rest of their event."
    >
      <RecordBrowser
        view="waiting"
        countAt={(flow, step, { waiting }) => isApproveStep(flow, step) ? 0 : waiting}
        load={(query, signal) => call("GET /admin/waiting", { query, signal })}
        headline={({ signal, key, due, incomplete }) =>
          incomplete
            ? "For the rest of its event"
            : signal
            ? `For ${signal}${key ? ` with the key ${key}` : ""}`
            : due && `Until ${dateAndTime(due)}`}
        detail={(item) => (
          <>
            <RecordFacts
              of={item}
              more={{
                Signal: item.signal,
                Key: item.key,
                Queued: item.queued,
                Due: item.due && <Time at={item.due} />,
              }}
            />
            <Data value={item.record} />
          </>
        )}
        empty={<Empty icon="hourglass" title="No record is waiting" />}
      />
    </View>
  );
}
