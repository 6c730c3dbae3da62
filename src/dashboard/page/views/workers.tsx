import { Fragment, type VNode } from "preact";
import type { FunctionStatus } from "../../../api/mod.ts";
import { fromPlain } from "../../../data/value.ts";
import { call } from "../client.ts";
import { compact, duration, sentence } from "../format.ts";
import { status } from "../live.ts";
import { Data } from "../parts/data.tsx";
import { DialogButton } from "../parts/dialog.tsx";
import { Badge, Count, StepLink, Time } from "../parts/labels.tsx";
import { Card, Empty, Facts, Table } from "../parts/layout.tsx";
import { usePolled } from "../polling.ts";

export function ConnectedWorkers(): VNode {
  const { data } = usePolled([], (signal) => call("GET /admin/trigger-types", { signal }));
  const connections = status.value.workers.flatMap((worker) =>
    worker.connections?.map((each) => ({ ...worker, ...each })) ?? []
  );
  const typeOf = (name: string) => {
    const type = data?.items.find(({ type }) => type === name);
    return (
      <Schemas
        key={name}
        name={name}
        description={type?.summary}
        schemas={{ Options: type?.options, Payload: type?.payload }}
      />
    );
  };
  return (
    <Card title="Connected workers" note="Processes that offer functions and trigger types to this node">
      {connections.length === 0 ? <Empty icon="server" title="No worker is connected" /> : (
        <Table
          items={connections}
          keyOf={({ id }) => id}
          columns={[
            { name: "Connection", cell: ({ id }) => <strong>{id}</strong> },
            { name: "State", cell: ({ state }) => <Badge state={state} /> },
            { name: "Functions", class: "main", cell: ({ functions }) => <code>{functions?.join(", ")}</code> },
            { name: "Trigger types", cell: ({ types }) => <span class="row">{types.map(typeOf)}</span> },
            { name: "Since", class: "number", cell: ({ since }) => <Time at={since} /> },
          ]}
        />
      )}
    </Card>
  );
}

export function Functions(): VNode | null {
  const { data } = usePolled([], (signal) => call("GET /admin/functions", { signal }));
  if (!data?.items.length) return null;
  return (
    <Card title="Functions" note="Choose one for its schemas">
      <Table
        items={data.items}
        keyOf={({ name }) => name}
        columns={[
          {
            name: "Function",
            cell: ({ name, description, input, output }) => (
              <Schemas name={name} description={description} schemas={{ Input: input, Output: output }} />
            ),
          },
          { name: "State", cell: ({ state }) => <Badge state={state} /> },
          { name: "Detail", class: "main", cell: (each) => <Detail {...each} /> },
          { name: "Records", class: "number", cell: ({ records }) => <Count of={records} /> },
          { name: "Rate", class: "number", cell: ({ rate }) => `${compact(rate)}/s` },
          {
            name: "A call",
            class: "number",
            cell: ({ calls, seconds }) => calls > 0 && duration(1000 * seconds / calls),
          },
          { name: "Errors", class: "number", cell: ({ errors }) => <Count of={errors} tone="bad" /> },
        ]}
      />
    </Card>
  );
}

function Detail({ kind, workers, flows, lastError }: FunctionStatus): VNode {
  const offeredBy = kind === "http"
    ? "An HTTP endpoint"
    : workers.length > 0
    ? `From ${workers.join(", ")}`
    : "No worker offers it";
  return (
    <div>
      <span class="muted">{offeredBy}</span>
      {flows.map((flow) => (
        <Fragment key={flow}>
          {" · "}
          <StepLink flow={flow} />
        </Fragment>
      ))}
      {lastError && (
        <p class="toned bad">
          {sentence(lastError.message)} (<Time at={lastError.at} />)
        </p>
      )}
    </div>
  );
}

interface SchemasProps {
  name: string;
  description?: string;
  schemas: Record<string, unknown>;
}

function Schemas({ name, description, schemas }: SchemasProps): VNode {
  return (
    <DialogButton label={name} title={name}>
      {description && <p>{description}</p>}
      {Object.entries(schemas).map(([title, schema]) => (
        <Facts key={title} facts={{ [title]: schema === undefined ? "Any" : <Data value={fromPlain(schema)} /> }} />
      ))}
    </DialogButton>
  );
}
