import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Approval } from "../../../api/mod.ts";
import { call, type Held } from "../client.ts";
import { isApproveStep } from "../live.ts";
import { approvalFacts, DecisionForm } from "../parts/decision.tsx";
import { Field } from "../parts/dialog.tsx";
import { Empty, View } from "../parts/layout.tsx";
import { RecordBrowser, RecordFacts } from "../parts/record_browser.tsx";

export function Approvals(): VNode {
  return (
    <View title="Approvals" note="Records that wait for someone to decide.">
      <RecordBrowser
        view="approvals"
        countAt={(flow, step, { waiting }) => isApproveStep(flow, step) ? waiting : 0}
        load={(query, signal) => call("GET /admin/approvals", { query, signal })}
        headline={({ title }) => title}
        detail={(approval) => <Detail approval={approval} />}
        empty={<Empty icon="inbox" title="Nothing to decide">Records that reach an approve step wait here.</Empty>}
      />
    </View>
  );
}

function Detail({ approval }: { approval: Held<Approval> }): VNode {
  const { id, title, owners, excluded, approvers } = approval;
  const [name, setName] = useState(localStorage.getItem("name") ?? "");
  const deciders = owners.filter((owner) => ![...excluded, ...approvers].includes(owner));
  return (
    <>
      <h2 class="headline">{title}</h2>
      <RecordFacts of={approval} more={{ ...approvalFacts(approval), Excluded: excluded.join(", ") }} />
      <DecisionForm
        approval={approval}
        decide={(verb, decision) => {
          localStorage.setItem("name", name);
          return call(`POST /admin/approvals/:id/${verb}`, {
            params: { id },
            body: { ...decision, by: name.trim() || undefined },
          });
        }}
      >
        <Field label="Decide as">
          <input
            list="deciders"
            placeholder={deciders.join(" or ") || "Your name"}
            value={name}
            onInput={(event) => setName(event.currentTarget.value)}
          />
        </Field>
      </DecisionForm>
      <datalist id="deciders">{deciders.map((owner) => <option key={owner} value={owner} />)}</datalist>
    </>
  );
}
