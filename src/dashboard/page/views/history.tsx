import type { VNode } from "preact";
import type { Run } from "../../../api/mod.ts";
import { call } from "../client.ts";
import { dateAndTime, duration } from "../format.ts";
import { flows } from "../live.ts";
import { DialogButton } from "../parts/dialog.tsx";
import { Badge, Count } from "../parts/labels.tsx";
import { Empty, Failure, Table, View } from "../parts/layout.tsx";
import { PagedTable, usePages } from "../parts/paging.tsx";
import { href, route } from "../route.ts";

export function History(): VNode {
  const { flow } = route.value.params;
  const page = usePages([flow], (paging, signal) => call("GET /admin/history", { query: { ...paging, flow }, signal }));
  return (
    <View title="History" note="Runs of each flow, newest first.">
      <nav class="chips" aria-label="Flows">
        <a href={href("history")} aria-current={!flow}>All</a>
        {flows.value.map(({ name }) => (
          <a key={name} href={href("history", { flow: name })} aria-current={name === flow}>{name}</a>
        ))}
      </nav>
      <div class="card">
        <PagedTable
          page={page}
          empty={<Empty icon="clock" title="No runs yet" />}
          keyOf={({ flow, id }) => `${flow}/${id}`}
          columns={[
            {
              name: "Flow",
              class: "main",
              cell: ({ flow, error }) => (
                <>
                  <strong>{flow}</strong>
                  {error && <small class="clamped toned bad">{error}</small>}
                </>
              ),
            },
            { name: "Status", cell: ({ status }) => <Badge state={status} /> },
            { name: "Kind", cell: ({ kind }) => kind },
            { name: "Started", cell: ({ started }) => dateAndTime(started) },
            { name: "Took", class: "number", cell: ({ milliseconds }) => duration(milliseconds) },
            { name: "Read", class: "number", cell: ({ read }) => <Count of={read} /> },
            { name: "Written", class: "number", cell: ({ written }) => <Count of={written} /> },
            { name: "Failed", class: "number", cell: ({ failed }) => <Count of={failed} tone="bad" /> },
            { name: "Actions", class: "controls", cell: (run) => <Steps {...run} /> },
          ]}
        />
      </div>
    </View>
  );
}

function Steps({ flow, started, error, steps }: Run): VNode {
  return (
    <DialogButton label="Steps" title={`${flow}, ${dateAndTime(started)}`}>
      <Failure message={error} />
      <div class="card">
        <Table
          items={steps}
          keyOf={({ id }) => id}
          columns={[
            { name: "Step", class: "main", cell: ({ id }) => <strong>{id}</strong> },
            { name: "In", class: "number", cell: ({ processed }) => <Count of={processed} /> },
            { name: "Out", class: "number", cell: ({ emitted }) => <Count of={emitted} /> },
            { name: "Filtered", class: "number", cell: ({ filtered }) => <Count of={filtered} /> },
            { name: "Failed", class: "number", cell: ({ failed }) => <Count of={failed} tone="bad" /> },
            { name: "Time", class: "number", cell: ({ milliseconds }) => duration(milliseconds) },
          ]}
        />
      </div>
    </DialogButton>
  );
}
