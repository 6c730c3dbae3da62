import type { VNode } from "preact";
import type { DeadLetter, RequestSummary } from "../../../api/mod.ts";
import { call, type Held } from "../client.ts";
import { counted, whole } from "../format.ts";
import { flows, sum, total } from "../live.ts";
import { ActionButton } from "../parts/actions.tsx";
import { Data } from "../parts/data.tsx";
import { outcomeOf } from "../parts/decision.tsx";
import { DeleteButton, DialogButton } from "../parts/dialog.tsx";
import { Empty, View } from "../parts/layout.tsx";
import { RecordBrowser, RecordFacts } from "../parts/record_browser.tsx";
import { route } from "../route.ts";

export function DeadLetters(): VNode {
  return (
    <View
      title="Dead letters"
      note="Records that failed for good. A replay redrives one into the step that it failed at."
      actions={<BulkActions />}
    >
      <RecordBrowser
        view="dead-letters"
        countAt={(_flow, _step, { dead }) => dead}
        load={(query, signal) => call("GET /admin/dead-letters", { query, signal })}
        headline={({ error }) => error}
        detail={(letter) => <Detail letter={letter} />}
        empty={<Empty icon="check" title="No dead letters">A record comes here when it has used up its tries.</Empty>}
      />
    </View>
  );
}

function Detail({ letter }: { letter: Held<DeadLetter> }): VNode {
  const { id, error, attempts, raw, record, meta } = letter;
  const request = (route: "POST /admin/dead-letters/:id/retry" | "DELETE /admin/dead-letters/:id") => async () =>
    outcomeOf(await call(route, { params: { id } }));
  return (
    <>
      <p class="callout bad mono">{error}</p>
      <RecordFacts of={letter} more={{ Attempts: whole(attempts), Class: letter.class, Queued: letter.queued }} />
      {meta && <Data value={meta} />}
      <Data value={raw ?? record} />
      <div class="row">
        <ActionButton
          label="Replay"
          icon="replay"
          look="primary"
          action={request("POST /admin/dead-letters/:id/retry")}
        />
        <DeleteButton
          label="Drop"
          look="danger"
          subject="this dead letter"
          action={request("DELETE /admin/dead-letters/:id")}
        >
          Its record is deleted for good.
        </DeleteButton>
      </div>
    </>
  );
}

/** Acts on all the dead letters that match the filter. */
function BulkActions(): VNode | null {
  const { flow, step } = route.value.params;
  const targets = flows.value.filter(({ name }) => !flow || name === flow)
    .map((each) => ({ flow: each.name, count: step ? each.steps[step]?.dead ?? 0 : total(each, "dead") }))
    .filter(({ count }) => count > 0);
  if (targets.length === 0) return null;
  const subject = counted(sum(targets, ({ count }) => count), "dead letter");
  const place = targets.map(({ flow }) => step ? `${flow} / ${step}` : flow).join(", ");
  const request = (route: "POST /admin/dead-letters/retry" | "DELETE /admin/dead-letters") => async () =>
    summary(await Promise.all(targets.map(({ flow }) => call(route, { query: { flow, step } }))));
  return (
    <>
      <DialogButton
        label="Replay all"
        icon="replay"
        title={`Replay ${subject}?`}
        submit={{ label: "Replay all", action: request("POST /admin/dead-letters/retry") }}
      >
        <p>All those in {place} are redriven. Any that fail again come back here.</p>
      </DialogButton>
      <DeleteButton label="Drop all" look="danger" subject={subject} action={request("DELETE /admin/dead-letters")}>
        All those in {place} are deleted for good.
      </DeleteButton>
    </>
  );
}

function summary(tallies: RequestSummary[]): string {
  const byStatus = Map.groupBy(tallies.flatMap(({ counts }) => Object.entries(counts)), ([status]) => status);
  const counts = Array.from(byStatus, ([status, each]) => `${whole(sum(each, ([, count]) => count))} ${status}`);
  const failed = sum(tallies, ({ failed }) => failed ?? 0);
  if (failed > 0) counts.push(`${whole(failed)} failed again`);
  const backlog = sum(tallies, ({ backlog }) => backlog ?? 0);
  if (backlog > 0) counts.push(`${whole(backlog)} not yet through`);
  const why = tallies.flatMap(({ problems }) => problems).find(({ why }) => why)?.why;
  return (counts.join(", ") || "None were left") + (why ? `: ${why}` : "");
}
