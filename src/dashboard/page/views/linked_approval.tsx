import type { VNode } from "preact";
import type { LinkedApproval } from "../../../api/mod.ts";
import { ApiError, call, type Held } from "../client.ts";
import { dateAndTime } from "../format.ts";
import { Toast } from "../parts/actions.tsx";
import { Data } from "../parts/data.tsx";
import { approvalFacts, DecisionForm } from "../parts/decision.tsx";
import { Badge, Time } from "../parts/labels.tsx";
import { Brand, Empty, Facts, Failure, Pending } from "../parts/layout.tsx";
import { usePolled } from "../polling.ts";

/** What an owner sees behind a signed link: one approval, and nothing else of the server. */
export function LinkedApprovalPage({ token }: { token: string }): VNode {
  const linked = usePolled([], (signal) => call("GET /approve/:token/approval", { params: { token }, signal }));
  const { data, error } = linked, isForged = error instanceof ApiError && error.status === 401;
  return (
    <main class="solo">
      <Brand />
      {data && <Failure message={error?.message} />}
      <div class="card">
        {data
          ? <Linked token={token} {...data} />
          : isForged
          ? <Empty icon="alert" title="This link is not valid">Check that it was copied whole.</Empty>
          : <Pending of={linked} />}
      </div>
      <Toast />
    </main>
  );
}

function Linked({ token, owner, state, approval, decision }: Held<LinkedApproval> & { token: string }): VNode {
  const title = approval?.title ?? decision?.title;
  if (title === undefined) {
    return <Empty icon="inbox" title="This approval is gone">It was removed without a decision.</Empty>;
  }
  return (
    <div class="stack padded">
      <div class="row">
        <span class="muted grow">Approval for {owner}</span>
        <Badge state={state} />
      </div>
      <h1 class="headline">{title}</h1>
      {decision && (
        <Facts
          facts={{
            "Decided by": decision.by ?? "its timeout",
            "At": dateAndTime(decision.at),
            "Reason": decision.reason,
          }}
        />
      )}
      {approval && <Facts facts={{ Asked: <Time at={approval.since} />, ...approvalFacts(approval) }} />}
      {approval && state === "pending" && (
        <DecisionForm
          approval={approval}
          decide={(verb, body) => call(`POST /approve/:token/${verb}`, { params: { token }, body })}
        />
      )}
      {approval && state === "counted" && (
        <>
          <Data value={approval.record} />
          <p class="callout good">Your approval is counted. Others have yet to decide.</p>
        </>
      )}
    </div>
  );
}
