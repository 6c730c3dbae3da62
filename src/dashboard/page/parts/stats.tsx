import type { VNode } from "preact";
import { compact } from "../format.ts";
import { flows, sum, total, waitingIn } from "../live.ts";
import { rateOf } from "../rates.ts";
import { href } from "../route.ts";
import { Count } from "./labels.tsx";

/** The headline figures of one flow, or of all. */
export function Stats({ flow }: { flow?: string }): VNode {
  const chosen = flows.value.filter(({ name }) => flow === undefined || name === flow);
  return (
    <div class="card stats">
      <div>
        <span>Records in</span>
        <strong>
          {compact(rateOf({ flow }).records)}
          <small>/s</small>
        </strong>
      </div>
      <div>
        <span>Backlog</span>
        <strong>
          <Count of={sum(chosen, ({ backlog }) => backlog)} />
        </strong>
      </div>
      <a href={href("approvals", { flow })}>
        <span>To approve</span>
        <strong>
          <Count of={sum(chosen, ({ approvals }) => approvals)} />
        </strong>
      </a>
      <a href={href("waiting", { flow })}>
        <span>Waiting</span>
        <strong>
          <Count of={sum(chosen, waitingIn)} />
        </strong>
      </a>
      <a href={href("dead-letters", { flow })}>
        <span>Dead letters</span>
        <strong>
          <Count of={sum(chosen, (each) => total(each, "dead"))} tone="bad" />
        </strong>
      </a>
    </div>
  );
}
