import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { dateAndTime, relative, whole } from "../format.ts";
import { href } from "../route.ts";

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

const STATES: Record<string, string[]> = {
  good: ["running", "active", "ready", "succeeded", "ok", "done", "approved"],
  warn: ["paused", "pending", "busy", "retrying", "interrupted", "routed", "dropped"],
  bad: ["degraded", "failed", "killed", "dead", "error", "rejected"],
  info: ["starting", "accepted", "waiting", "counted"],
};

export function toneOf(state: string): Tone {
  return Object.keys(STATES).find((tone) => STATES[tone].includes(state)) as Tone ?? "plain";
}

export function Badge({ state }: { state: string }): VNode {
  return <span class={`badge ${toneOf(state)}`}>{state}</span>;
}

/** Is coloured only when it is not zero. */
export function Count({ of, tone = "plain" }: { of: number; tone?: Tone }): VNode {
  return <span class={of === 0 ? "muted" : `toned ${tone}`}>{whole(of)}</span>;
}

const now = signal(Date.now());
setInterval(() => now.value = Date.now(), 1000);

export function Time({ at }: { at: string }): VNode {
  return <time dateTime={at} title={dateAndTime(at)}>{relative(at, Math.max(now.value, Date.now()))}</time>;
}

export function StepLink({ flow, step }: { flow: string; step?: string }): VNode {
  return <a href={href("flow", { flow, step })}>{step ? `${flow} / ${step}` : flow}</a>;
}

export function EventLink({ id }: { id: string }): VNode {
  return <a class="mono" href={href("events", { id })}>{id}</a>;
}
