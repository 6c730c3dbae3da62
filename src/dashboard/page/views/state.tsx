import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { StateEntry } from "../../../api/mod.ts";
import { call, type Held } from "../client.ts";
import { DataLine, indented } from "../parts/data.tsx";
import { DeleteButton, DialogButton, Field, textIn } from "../parts/dialog.tsx";
import { Time } from "../parts/labels.tsx";
import { Empty, View } from "../parts/layout.tsx";
import { PagedTable, usePages } from "../parts/paging.tsx";
import { jsonIn } from "../parts/schema_form.tsx";
import { go, href, route } from "../route.ts";

type Entry = Held<StateEntry>;

export function SharedState(): VNode {
  const { scope } = route.value.params;
  const page = usePages([scope], async (query, signal) => {
    const { entries, next } = await call("GET /admin/state/:scope?", { params: { scope }, query, signal });
    return { items: entries, next };
  });
  const actions = (
    <>
      <input
        key={scope}
        class="filter"
        aria-label="Show one scope"
        placeholder="Show one scope"
        defaultValue={scope}
        onChange={(event) => go("state", { scope: event.currentTarget.value.trim() })}
      />
      <DialogButton
        label="Set a value"
        icon="plus"
        look="primary"
        title="Set a value"
        submit={{ label: "Save", action: save }}
      >
        <EntryFields scope={scope} />
      </DialogButton>
    </>
  );
  return (
    <View
      title="Shared state"
      note="Values that all flows share. A change made here fires state triggers."
      actions={actions}
    >
      <div class="card">
        <PagedTable
          page={page}
          empty={<Empty icon="database" title="No values">A state sink writes them.</Empty>}
          keyOf={({ scope, key }) => JSON.stringify([scope, key])}
          columns={[
            { name: "Scope", cell: ({ scope }) => <a href={href("state", { scope })}>{scope}</a> },
            { name: "Key", cell: ({ key }) => <strong class="clipped key" title={key}>{key}</strong> },
            { name: "Value", class: "main", cell: ({ value }) => <DataLine value={value} /> },
            {
              name: "Expires",
              cell: ({ expires_at }) => expires_at ? <Time at={expires_at} /> : <span class="muted">never</span>,
            },
            { name: "Actions", class: "controls", cell: (entry) => <Controls entry={entry} /> },
          ]}
        />
      </div>
    </View>
  );
}

function Controls({ entry }: { entry: Entry }): VNode {
  const { scope, key } = entry, name = `${scope} / ${key}`;
  async function remove() {
    await call("DELETE /admin/state/:scope/:key", { params: { scope, key } });
    return `Deleted ${name}`;
  }
  return (
    <span class="row">
      <DialogButton label="Edit" icon="edit" look="icon-only" title={name} submit={{ label: "Save", action: save }}>
        <EntryFields scope={scope} entry={entry} />
      </DialogButton>
      <DeleteButton label="Delete" subject={name} action={remove}>
        Its value is deleted for good.
      </DeleteButton>
    </span>
  );
}

function EntryFields({ scope, entry: newest }: { scope?: string; entry?: Entry }): VNode {
  // The list goes on changing while this is open.
  const [entry] = useState(newest), expiry = entry?.expires_at;
  const left = expiry && `${Math.max(1, Math.round((Date.parse(expiry) - Date.now()) / 1000))}s`;
  return (
    <>
      <div class="fields" hidden={!!entry}>
        <Field label="Scope">
          <input name="scope" required defaultValue={scope} />
        </Field>
        <Field label="Key">
          <input name="key" required defaultValue={entry?.key} />
        </Field>
      </div>
      <Field label="Value" hint="JSON. Text goes in double quotes.">
        <textarea
          name="value"
          class="mono"
          rows={8}
          required
          spellcheck={false}
          defaultValue={entry && indented(entry.value)}
        />
      </Field>
      <Field label="Expires after">
        <input name="ttl" placeholder="never, or such as 1h" defaultValue={left} />
      </Field>
    </>
  );
}

async function save(form: FormData): Promise<string> {
  const params = { scope: String(form.get("scope")), key: String(form.get("key")) };
  const body = jsonIn("the value", textIn(form, "value"));
  await call("PUT /admin/state/:scope/:key", { params, query: { ttl: textIn(form, "ttl") }, body });
  return `Saved ${params.scope} / ${params.key}`;
}
