import type { VNode } from "preact";
import { go, type ViewName } from "./route.ts";

/** The key that leads to each view, after `g`. */
const JUMPS: Record<string, ViewName> = {
  o: "overview",
  a: "approvals",
  d: "dead-letters",
  w: "waiting",
  b: "backlog",
  e: "events",
  h: "history",
  t: "triggers",
  s: "state",
  n: "server",
};

/** No key changes anything on the server. The result stops listening. */
export function listenForKeys(onHelp: () => void): () => void {
  let previous = "";
  function onKeyDown(event: KeyboardEvent) {
    const { key, ctrlKey, metaKey, altKey } = event, target = event.target as Element;
    if (ctrlKey || metaKey || altKey || target.closest("input, textarea, select, dialog")) return;
    const jump = previous === "g" && JUMPS[key], isOnRow = target.matches("[data-row]");
    previous = key;
    if (jump) go(jump);
    else if (key === "/") document.querySelector<HTMLElement>("[type=search]")?.focus();
    else if (key === "?") onHelp();
    else if (key === "j" || (isOnRow && key === "ArrowDown")) moveFocus(1);
    else if (key === "k" || (isOnRow && key === "ArrowUp")) moveFocus(-1);
    else return;
    event.preventDefault();
  }
  addEventListener("keydown", onKeyDown);
  return () => removeEventListener("keydown", onKeyDown);
}

function moveFocus(by: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>("[data-row]")];
  const here = document.querySelector<HTMLElement>("[data-row]:focus") ??
    rows.find((row) => row.ariaCurrent === "true");
  rows[here ? rows.indexOf(here) + by : 0]?.focus();
}

export function KeyList(): VNode {
  const keys = [
    ["/", "find an event"],
    ["j", "next row or step"],
    ["k", "previous row or step"],
    ...Object.entries(JUMPS).map(([key, view]) => [`g ${key}`, `go to ${view.replace("-", " ")}`]),
  ];
  return (
    <dl class="keys">
      {keys.map(([presses, effect]) => (
        <div key={presses}>
          <dt>{effect}</dt>
          <dd>{presses.split(" ").map((key) => <kbd key={key}>{key}</kbd>)}</dd>
        </div>
      ))}
    </dl>
  );
}
