import type { FunctionComponent, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { token } from "./client.ts";
import { clock } from "./format.ts";
import { KeyList, listenForKeys } from "./keys.tsx";
import { followServer, forgetServer, lostAt, readings } from "./live.ts";
import { Toast } from "./parts/actions.tsx";
import { Dialog, textIn } from "./parts/dialog.tsx";
import { Icon } from "./parts/icon.tsx";
import { Brand } from "./parts/layout.tsx";
import { changes } from "./polling.ts";
import { go, route, type ViewName } from "./route.ts";
import { Sidebar } from "./sidebar.tsx";
import { Approvals } from "./views/approvals.tsx";
import { Backlog } from "./views/backlog.tsx";
import { DeadLetters } from "./views/dead_letters.tsx";
import { Events } from "./views/events.tsx";
import { Flow } from "./views/flow.tsx";
import { History } from "./views/history.tsx";
import { Overview } from "./views/overview.tsx";
import { Server } from "./views/server.tsx";
import { SignIn } from "./views/sign_in.tsx";
import { SharedState } from "./views/state.tsx";
import { Triggers } from "./views/triggers.tsx";
import { Waiting } from "./views/waiting.tsx";

const VIEWS: Record<ViewName, FunctionComponent> = {
  "overview": Overview,
  "flow": Flow,
  "approvals": Approvals,
  "dead-letters": DeadLetters,
  "waiting": Waiting,
  "backlog": Backlog,
  "events": Events,
  "history": History,
  "triggers": Triggers,
  "state": SharedState,
  "server": Server,
};

export function Shell(): VNode {
  return token.value ? <Dashboard /> : <SignIn />;
}

function Dashboard(): VNode {
  const { view, params } = route.value, main = useRef<HTMLElement>(null);
  const [hasMenu, setMenu] = useState(false), [hasHelp, setHelp] = useState(false);
  const Current = Object.hasOwn(VIEWS, view) ? VIEWS[view as ViewName] : Overview;
  const page = view === "flow" ? `flow ${params.flow}` : view;
  useEffect(followServer, [changes.value]);
  useEffect(() => forgetServer, []);
  useEffect(() => listenForKeys(() => setHelp(true)), []);
  useEffect(() => setMenu(false), [route.value]);
  useEffect(() => {
    main.current!.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);

  return (
    <div class={`shell ${hasMenu ? "has-menu" : ""}`}>
      <header class="masthead">
        <Brand />
        <button
          type="button"
          class="icon-only menu"
          aria-label="Menu"
          aria-expanded={hasMenu}
          onClick={() => setMenu(!hasMenu)}
        >
          <Icon name={hasMenu ? "close" : "menu"} />
        </button>
        <Search />
      </header>
      <Sidebar onHelp={() => setHelp(true)} />
      <main ref={main} tabIndex={-1} class={lostAt.value && "is-stale"}>
        {lostAt.value && (
          <p class="banner" role="alert">
            <Icon name="alert" />
            <span>
              <strong>The server has not answered since {clock(lostAt.value)}.</strong>{" "}
              This page will catch up when it is back.
            </span>
          </p>
        )}
        {readings.value.length > 0 && <Current key={page} />}
      </main>
      {hasHelp && (
        <Dialog title="Keyboard shortcuts" onClose={() => setHelp(false)}>
          <KeyList />
        </Dialog>
      )}
      <Toast />
    </div>
  );
}

function Search(): VNode {
  function onSubmit(event: SubmitEvent) {
    event.preventDefault();
    const form = event.target as HTMLFormElement;
    go("events", { id: textIn(new FormData(form), "event") });
    form.reset();
    form.querySelector("input")!.blur();
  }
  return (
    <form class="search" role="search" onSubmit={onSubmit}>
      <Icon name="search" />
      <input
        type="search"
        name="event"
        aria-label="Find an event by its id"
        placeholder="Find an event"
        autocomplete="off"
      />
      <kbd>/</kbd>
    </form>
  );
}
