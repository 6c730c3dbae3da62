import type { FlowStatus, FunctionStatus, Metrics, StepMetrics, Trigger } from "../../api/mod.ts";

type Sample = [labels: Record<string, string>, value: number];

const FLOW_STATES: FlowStatus["state"][] = [
  "starting",
  "running",
  "pending",
  "degraded",
  "standby",
  "paused",
  "stopped",
];

const OF_STEPS: [name: string, help: string, value: (step: StepMetrics) => number][] = [
  ["processed_total", "Records that came into the step.", (step) => step.processed],
  ["emitted_total", "Records that the step sent on, or wrote.", (step) => step.emitted],
  ["filtered_total", "Records that the step or a guard left out.", (step) => step.filtered],
  ["failed_total", "Records that failed at the step for good.", (step) => step.failed],
  ["dead_letters_total", "Failed records that became dead letters.", (step) => step.deadLetters],
  ["parked_total", "Records that the step parked.", (step) => step.parked],
  ["seconds_total", "Time spent in the step.", (step) => step.milliseconds / 1000],
  ["waiting_records", "Records that wait at the step now, retries included.", (step) => step.waiting],
  ["backlog_records", "Records that wait for the step's destination now.", (step) => step.backlog],
  ["dead_records", "Dead letters of the step that are stored now.", (step) => step.dead],
];

const OF_FUNCTIONS: [name: string, help: string, value: (fn: FunctionStatus) => number][] = [
  ["calls_total", "Calls of the function, each with any number of records.", (fn) => fn.calls],
  ["records_total", "Records that the function answered or failed.", (fn) => fn.records],
  ["errors_total", "Records that failed, at each try.", (fn) => fn.errors],
  ["seconds_total", "Time that its calls took.", (fn) => fn.seconds],
  ["running_calls", "Calls that are unanswered now.", (fn) => fn.running],
  ["queued_records", "Records that wait for a worker to have room now.", (fn) => fn.queued],
  ["workers", "Connections that offer the function now.", (fn) => fn.workers.length],
  ["ready", "1 if the function can be called, and 0 if flows wait for it.", (fn) => Number(fn.state === "ready")],
];

/** Prometheus's text format. */
export function exposition(
  { flows, started }: Metrics,
  triggers: readonly Trigger[],
  functions: readonly FunctionStatus[],
): string {
  const steps = flows.flatMap(({ name: flow, steps }) =>
    Object.entries(steps).map(([step, metrics]) => ({ labels: { flow, step }, metrics }))
  );
  const states = flows.flatMap(({ name: flow, state: now }) =>
    FLOW_STATES.map((state): Sample => [{ flow, state }, Number(state === now)])
  );
  return [
    ...OF_STEPS.map(([name, help, value]) =>
      family(`sohara_step_${name}`, help, steps.map(({ labels, metrics }) => [labels, value(metrics)]))
    ),
    family(
      "sohara_flow_backlog_events",
      "Events that are stored and not yet through the flow.",
      flows.map(({ name: flow, backlog }) => [{ flow }, backlog]),
    ),
    family("sohara_flow_state", "1 for the state that the flow is in.", states),
    family(
      "sohara_trigger_active",
      "1 if the trigger is bound, and 0 if it is disabled, pending or failed.",
      triggers.map(({ flow, id: trigger, type, state }) => [{ flow, trigger, type }, Number(state === "active")]),
    ),
    family(
      "sohara_trigger_lag_messages",
      "Messages in a broker's partition that the flow has not committed. Every node gives all partitions.",
      flows.flatMap(({ name: flow, lag = [] }) =>
        lag.flatMap(({ trigger, partitions = {} }) =>
          Object.entries(partitions).map(([partition, count]): Sample => [{ flow, trigger, partition }, count])
        )
      ),
    ),
    ...OF_FUNCTIONS.map(([name, help, value]) =>
      family(`sohara_function_${name}`, help, functions.map((fn) => [{ function: fn.name }, value(fn)]))
    ),
    family("process_start_time_seconds", "When the server started.", [[{}, Date.parse(started) / 1000]]),
    family("process_resident_memory_bytes", "Resident memory.", [[{}, Deno.memoryUsage().rss]]),
  ].join("");
}

function family(name: string, help: string, samples: Sample[]): string {
  const lines = samples.map(([labels, value]) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}="${escaped(text)}"`);
    return `${name}${pairs.length > 0 ? `{${pairs}}` : ""} ${value}\n`;
  });
  return `# HELP ${name} ${help}\n# TYPE ${name} ${name.endsWith("_total") ? "counter" : "gauge"}\n${lines.join("")}`;
}

function escaped(text: string): string {
  return text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n");
}
