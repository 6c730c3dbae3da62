import type { VNode } from "preact";
import type { Where } from "../../../api/mod.ts";
import { call } from "../client.ts";
import { usePolled } from "../polling.ts";
import { Badge, EventLink, StepLink, Time } from "./labels.tsx";
import { Card, Table } from "./layout.tsx";

/** Takes no room while there are none. */
export function RecentErrors({ where }: { where: Where }): VNode | null {
  const { data } = usePolled([where], (signal) => call("GET /admin/errors", { query: { ...where, limit: 8 }, signal }));
  if (!data?.items.length) return null;
  return (
    <Card title="Recent errors">
      <Table
        items={data.items}
        keyOf={({ id }) => id}
        columns={[
          { name: "Error", class: "main", cell: ({ message }) => <span class="clamped">{message}</span> },
          { name: "Step", cell: ({ flow, step }) => flow && <StepLink flow={flow} step={step} /> },
          { name: "Event", cell: ({ event }) => event && <EventLink id={event} /> },
          { name: "Outcome", cell: ({ outcome }) => outcome && <Badge state={outcome} /> },
          { name: "When", class: "number", cell: ({ time }) => <Time at={time} /> },
        ]}
      />
    </Card>
  );
}
