import type { VNode } from "preact";
import { setToken } from "./client.ts";
import { compact } from "./format.ts";
import { flows, lostAt, status, sum, total, waitingIn } from "./live.ts";
import { Button } from "./parts/actions.tsx";
import { Icon, type IconName } from "./parts/icon.tsx";
import { type Tone, toneOf } from "./parts/labels.tsx";
import { href, route, type ViewName } from "./route.ts";

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem("theme") ?? "";

/** A choice that matches the system's is not kept, so the page follows the system again. */
function switchTheme(): void {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  root.style.colorScheme = root.style.colorScheme === other ? "" : other;
  localStorage.setItem("theme", root.style.colorScheme);
}

export function Sidebar({ onHelp }: { onHelp(): void }): VNode {
  const { view, params } = route.value;
  const unbound = status.value.triggers.filter(({ state }) => state === "pending" || state === "failed");
  const everywhere = (count: "dead" | "backlog") => sum(flows.value, (flow) => total(flow, count));
  return (
    <div class="sidebar">
      <nav aria-label="Views">
        <Link to="overview" label="Overview" icon="overview" />
        <Link
          to="approvals"
          label="Approvals"
          icon="inbox"
          count={sum(flows.value, ({ approvals }) => approvals)}
          tone="info"
        />
        <Link to="dead-letters" label="Dead letters" icon="alert" count={everywhere("dead")} tone="bad" />
        <Link to="waiting" label="Waiting" icon="hourglass" count={sum(flows.value, waitingIn)} />
        <Link to="backlog" label="Backlogs" icon="pause" count={everywhere("backlog")} tone="warn" />
        <h2>Flows</h2>
        {flows.value.map(({ name, state }) => (
          <a
            key={name}
            href={href("flow", { flow: name })}
            title={`${name} is ${state}`}
            aria-current={view === "flow" && params.flow === name && "page"}
          >
            <span class={`dot ${toneOf(state)}`} />
            <span class="clipped">{name}</span>
          </a>
        ))}
        <h2>Inspect</h2>
        <Link to="events" label="Events" icon="search" />
        <Link to="history" label="History" icon="clock" />
        <Link to="state" label="Shared state" icon="database" />
        <h2>Steer</h2>
        <Link to="triggers" label="Triggers" icon="bolt" count={unbound.length} tone="warn" />
        <Link to="server" label="Workers and nodes" icon="server" />
      </nav>
      <footer>
        <span class={`dot ${lostAt.value ? "bad" : "good"}`} />
        <span class="muted grow">{lostAt.value ? "Offline" : "Live"}</span>
        <Button label="Switch between light and dark" icon="theme" look="icon-only" onClick={switchTheme} />
        <Button label="Keyboard shortcuts" icon="keyboard" look="icon-only" onClick={onHelp} />
        <Button label="Sign out" icon="leave" look="icon-only" onClick={() => setToken(null)} />
      </footer>
    </div>
  );
}

function Link(
  { to, label, icon, count = 0, tone = "plain" }: {
    to: ViewName;
    label: string;
    icon: IconName;
    count?: number;
    tone?: Tone;
  },
): VNode {
  return (
    <a href={href(to)} aria-current={route.value.view === to && "page"}>
      <Icon name={icon} />
      <span class="grow">{label}</span>
      {count > 0 && <span class={`pill ${tone}`}>{compact(count)}</span>}
    </a>
  );
}
