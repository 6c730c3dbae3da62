import type { VNode } from "preact";
import type { Trigger } from "../../../api/mod.ts";
import { call } from "../client.ts";
import { dateAndTime, sentence } from "../format.ts";
import { status } from "../live.ts";
import { ActionButton, Switch } from "../parts/actions.tsx";
import { DeleteButton, DialogButton, Field, textIn } from "../parts/dialog.tsx";
import { Badge, EventLink, StepLink, Time, toneOf } from "../parts/labels.tsx";
import { Empty, Table, View } from "../parts/layout.tsx";
import { jsonIn } from "../parts/schema_form.tsx";
import { usePolled } from "../polling.ts";
import { switchWorker } from "./server.tsx";
import { AddTrigger } from "./trigger_form.tsx";

export function Triggers(): VNode {
  const removed = usePolled([], (signal) => call("GET /admin/triggers", { query: { removed: "true" }, signal }));
  const byName = Map.groupBy(
    [...status.value.triggers, ...removed.data?.items ?? []],
    ({ flow, id }) => `${flow}/${id}`,
  );
  // The two lists are read separately, so both may have a trigger for a moment.
  const triggers = Array.from(byName.values(), ([trigger]) => trigger);
  return (
    <View title="Triggers" note="What starts each flow. Changes made here outlast a restart." actions={<AddTrigger />}>
      <div class="card">
        {triggers.length === 0 ? <Empty icon="bolt" title="No triggers" /> : (
          <Table
            items={triggers}
            keyOf={({ flow, id }) => `${flow}/${id}`}
            columns={[
              {
                name: "Trigger",
                cell: ({ flow, id, description }) => (
                  <strong title={description}>
                    <StepLink flow={flow} step={id} />
                  </strong>
                ),
              },
              { name: "Type", cell: ({ type }) => <code>{type}</code> },
              { name: "State", cell: ({ state }) => <Badge state={state} /> },
              { name: "Detail", class: "main", cell: (trigger) => <Detail {...trigger} /> },
              { name: "Actions", class: "controls", cell: (trigger) => <Controls {...trigger} /> },
            ]}
          />
        )}
      </div>
    </View>
  );
}

function Detail({ state, detail = "", description, next, worker }: Trigger): VNode {
  if (next?.length) {
    return (
      <>
        Next <Time at={next[0]} />
        <small class="muted times">{next.slice(0, 3).map((time) => <time key={time}>{dateAndTime(time)}</time>)}</small>
      </>
    );
  }
  if (state !== "pending" && state !== "failed") return <span class="muted">{detail || description}</span>;
  const isOff = state === "pending" &&
    status.value.workers.some((each) => each.name === worker && each.state === "off");
  return (
    <span class="row">
      <span class={`toned ${toneOf(state)}`}>{sentence(detail)}</span>
      {isOff && <ActionButton label={`Turn on ${worker}`} action={() => switchWorker(worker, true)} />}
    </span>
  );
}

function Controls({ flow, id, state, added }: Trigger): VNode {
  const params = { flow, id }, name = `${flow} / ${id}`, isOn = state !== "disabled";
  async function flip() {
    await call(`POST /admin/triggers/:flow/:id/${isOn ? "disable" : "enable"}`, { params });
    return `${isOn ? "Disabled" : "Enabled"} ${name}`;
  }
  async function fire(form: FormData) {
    const body = jsonIn("the record", textIn(form, "record"));
    const fired = await call("POST /admin/triggers/:flow/:id/fire", { params, body });
    return (
      <>
        Fired <EventLink id={fired.id} />
      </>
    );
  }
  async function remove() {
    await call("DELETE /admin/triggers/:flow/:id", { params });
    return `Removed ${name}`;
  }
  async function restore() {
    await call("POST /admin/triggers/:flow/:id/enable", { params });
    return `Restored ${name}`;
  }
  if (state === "removed") return <ActionButton label="Restore" action={restore} />;
  return (
    <span class="row">
      <Switch label={`Enable ${name}`} isOn={isOn} action={flip} />
      <DialogButton label="Fire" icon="bolt" title={`Fire ${name}`} submit={{ label: "Fire", action: fire }}>
        <Field label="Record" hint="JSON: one record, or a list of them. It is a real event, with all its effects.">
          <textarea name="record" class="mono" rows={8} required spellcheck={false} defaultValue="{}" />
        </Field>
      </DialogButton>
      <DeleteButton label="Remove" subject={name} action={remove}>
        {added ? "Its settings are deleted." : "It stays removed until you restore it."}{" "}
        To stop it for a while, use its switch.
      </DeleteButton>
    </span>
  );
}
