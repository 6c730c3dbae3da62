import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { TriggerType } from "../../../api/mod.ts";
import { call } from "../client.ts";
import { graphs, status } from "../live.ts";
import { Button, useAction } from "../parts/actions.tsx";
import { Dialog, Field, textIn } from "../parts/dialog.tsx";
import { readFields, type Schema, SchemaFields } from "../parts/schema_form.tsx";

/** The options that every type of trigger takes. */
const COMMON: Schema = {
  properties: {
    when: { format: "expression", description: "Only records for which this is true get in." },
    description: {},
  },
};

export function AddTrigger(): VNode {
  const [types, setTypes] = useState<TriggerType[]>(), { run } = useAction();
  const open = () => run(async () => void setTypes((await call("GET /admin/trigger-types")).items));
  return (
    <>
      <Button label="Add a trigger" icon="plus" look="primary" disabled={graphs.value.length === 0} onClick={open} />
      {types && <TriggerForm types={types} onClose={() => setTypes(undefined)} />}
    </>
  );
}

function TriggerForm({ types, onClose }: { types: TriggerType[]; onClose(): void }): VNode {
  const [flow, setFlow] = useState(graphs.value[0].name), [chosen, choose] = useState("http");
  const { type, summary, options } = types.find(({ type }) => type === chosen) ?? types[0];
  const steps = graphs.value.find(({ name }) => name === flow)?.steps ?? [];
  async function add(form: FormData) {
    const id = textIn(form, "id");
    // The API silently replaces an added trigger with the same id. That is wanted only to fix one that has failed.
    if (status.value.triggers.some((each) => each.flow === flow && each.id === id && each.state !== "failed")) {
      throw new Error(`"${flow}" already has a trigger "${id}"; choose another id`);
    }
    const fields = Object.fromEntries([...readFields(COMMON, form), ...readFields(options, form)]);
    const { state } = await call("POST /admin/triggers", { body: { ...fields, flow, type, id, to: [form.get("to")] } });
    return `Added ${flow} / ${id}; its state is ${state}`;
  }
  return (
    <Dialog title="Add a trigger" submit={{ label: "Add", action: add }} onClose={onClose}>
      <div class="fields">
        <Field label="Flow">
          <select value={flow} onChange={(event) => setFlow(event.currentTarget.value)}>
            {graphs.value.map(({ name }) => <option key={name}>{name}</option>)}
          </select>
        </Field>
        <Field label="Leads to">
          <select name="to">
            {steps.filter(({ kind }) => kind !== "trigger" && kind !== "source").map(({ id }) => (
              <option key={id}>{id}</option>
            ))}
          </select>
        </Field>
        <Field label="Id">
          <input name="id" required autocomplete="off" />
        </Field>
        <Field label="Type" hint={summary}>
          <select value={type} onChange={(event) => choose(event.currentTarget.value)}>
            {types.map(({ type }) => <option key={type}>{type}</option>)}
          </select>
        </Field>
      </div>
      <hr />
      <SchemaFields key={type} schema={options} />
      <SchemaFields schema={COMMON} />
    </Dialog>
  );
}
