import type { VNode } from "preact";
import { call } from "../client.ts";
import { counted } from "../format.ts";
import { status } from "../live.ts";
import { Switch } from "../parts/actions.tsx";
import { Badge, Time } from "../parts/labels.tsx";
import { Card, Table, View } from "../parts/layout.tsx";
import { ConnectedWorkers, Functions } from "./workers.tsx";

export function Server(): VNode {
  const { nodes } = status.value, workers = status.value.workers.filter(({ connections }) => !connections);
  return (
    <View title="Workers and nodes">
      <ConnectedWorkers />
      <Functions />
      <Card title="Built-in workers" note="While one is off, its triggers are pending">
        <Table
          items={workers}
          keyOf={({ name }) => name}
          columns={[
            { name: "Worker", cell: ({ name }) => <strong>{name}</strong> },
            { name: "State", cell: ({ state }) => <Badge state={state} /> },
            { name: "Does", class: "main", cell: ({ summary }) => <span class="muted">{summary}</span> },
            { name: "Trigger types", cell: ({ types }) => <code>{types.join(", ")}</code> },
            {
              name: "On",
              class: "controls",
              cell: ({ name, state, essential }) =>
                essential ? <span class="muted">always on</span> : (
                  <Switch
                    label={`Run the ${name} worker`}
                    isOn={state !== "off"}
                    action={() => switchWorker(name, state === "off")}
                  />
                ),
            },
          ]}
        />
      </Card>
      <Card
        title="Nodes"
        note={`${counted(nodes.length, "server")} on this store. Rates and counts are those of the one that answers`}
      >
        <Table
          items={nodes}
          keyOf={({ id }) => id}
          columns={[
            {
              name: "Host",
              class: "main",
              cell: ({ host, self }) => (
                <span class="row">
                  <strong>{host}</strong>
                  {self && <span class="pill info">this node</span>}
                </span>
              ),
            },
            { name: "Id", cell: ({ id }) => <code>{id}</code> },
            { name: "Process", class: "number", cell: ({ pid }) => pid },
            { name: "Started", class: "number", cell: ({ started }) => <Time at={started} /> },
          ]}
        />
      </Card>
    </View>
  );
}

export async function switchWorker(name: string, isOn: boolean): Promise<string> {
  await call(`${isOn ? "POST" : "DELETE"} /admin/workers/:name`, { params: { name } });
  return `Turned the ${name} worker ${isOn ? "on" : "off"}`;
}
