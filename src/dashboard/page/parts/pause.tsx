import type { VNode } from "preact";
import { call } from "../client.ts";
import { flows } from "../live.ts";
import { ActionButton } from "./actions.tsx";

/** For one flow, or for all. */
export function PauseButton({ flow }: { flow?: string }): VNode {
  const isPaused = flows.value.every(({ name, state }) => state === "paused" || (flow !== undefined && name !== flow));
  const subject = flow ?? "every flow", verb = isPaused ? "Resume" : "Pause";
  async function action() {
    await call(isPaused ? "POST /admin/resume" : "POST /admin/pause", { query: { flow } });
    return isPaused ? `Resumed ${subject}` : `Paused ${subject}. Events are still accepted and stored.`;
  }
  return <ActionButton label={flow ? verb : `${verb} all`} icon={isPaused ? "play" : "pause"} action={action} />;
}
