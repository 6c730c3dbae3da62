import {
  DATA_FLAG,
  FLOW,
  FLOW_OR_FOLDER,
  FLOWS,
  JSON_FLAG,
  param,
  QUIET_FLAG,
  required,
  TOKEN_FLAG,
} from "../command.ts";

const ADAPTER = param.text(
  "NAME",
  "The store's back end in place of that in sohara.yaml: kv, memory, or a nats:// or redis:// URL",
);
const THROUGH_SERVER = "It goes through the server that has the data folder or, if none runs, straight to the store.";

/** The flags by which a command finds the server or the store. */
export const CONNECTION_FLAGS = {
  data: DATA_FLAG,
  adapter: ADAPTER,
  "admin-token": TOKEN_FLAG,
};

export const SERVE = {
  name: "serve",
  summary: "Keep flows running on their triggers",
  details: "Of a folder it serves the flows that have triggers. Files reload when they are saved. SIGTERM or Ctrl-C " +
    "stops it gracefully, and a second one at once; neither loses an event.",
  arguments: { flows: FLOWS },
  flags: {
    host: param.text("HOST", "Where http triggers listen unless they say; by default, 127.0.0.1"),
    port: param.integer("PORT", "Their port unless they say; by default, 9527"),
    admin: param.text("ADDR", "Where the admin API listens, or off; by default, 127.0.0.1:9528"),
    "admin-token": param.text("TOKEN", "Its token; by default SOHARA_ADMIN_TOKEN, or one kept in the data folder"),
    "public-url": param.text("URL", "Where people reach it, for the signed links of approvals"),
    "log-format": param.choice("FORMAT", ["text", "json"], "By default text on a terminal, and else json"),
    adapter: ADAPTER,
    data: DATA_FLAG,
    var: param.pairs("NAME=VALUE", "Override a var in the flows that have it"),
    quiet: QUIET_FLAG,
  },
  examples: ["serve flows/", "serve orders.yaml --host 0.0.0.0 --port 8080"],
};

export const SEND = {
  name: "send",
  summary: "Fire a trigger by hand, and print the event's id",
  details: `Without JSON, the event's records come from stdin as JSON, JSON Lines or CSV. ${THROUGH_SERVER}`,
  arguments: {
    flow: FLOW,
    trigger: required(param.text("TRIGGER", "Name a trigger of the flow, of any type")),
    record: param.text("JSON", "The record, or an array of them"),
  },
  flags: {
    wait: param.toggle("Wait until the event is through the flow, and fail if it does"),
    key: param.text("KEY", "An idempotency key: a second event with it is not stored"),
    json: JSON_FLAG,
    ...CONNECTION_FLAGS,
  },
  examples: [`send orders.yaml by_hand '{"id": 7}'`, "send orders.yaml by_hand --wait < orders.csv"],
};

export const STATE = {
  name: "state",
  summary: "List, read or write shared state",
  details: `A write fires \`state\` triggers as any other does. ${THROUGH_SERVER}`,
  arguments: {
    flow: required(param.text("FLOW", "Name a flow file, or a folder of them", { completes: "file" })),
    scope: param.text("SCOPE", "List this scope; by default, all"),
    key: param.text("KEY", "Print the value of this key"),
  },
  flags: {
    set: param.text("JSON", "Give the key this value"),
    ttl: param.text("DURATION", "With --set: have it expire after this time"),
    delete: param.toggle("Remove the key"),
    json: JSON_FLAG,
    ...CONNECTION_FLAGS,
  },
  examples: ["state flows/ devices", `state flows/ devices d1 --set '{"status": "down"}' --ttl 1h`],
};

export const TRIGGERS = {
  name: "triggers",
  summary: "List, add, remove, enable or disable triggers",
  details:
    `A change overrides the flow's file, and outlives restarts. \`enable\` restores one that was removed. ${THROUGH_SERVER}`,
  arguments: {
    flow: FLOW_OR_FOLDER,
    action: param.choice("ACTION", ["list", "add", "remove", "enable", "disable"], "By default list; one of"),
    trigger: param.text("TRIGGER", "Its id or, to add it, the trigger as a flow would spell it"),
  },
  flags: { json: JSON_FLAG, ...CONNECTION_FLAGS },
  examples: [
    "triggers flows/",
    "triggers orders.yaml disable nightly",
    "triggers orders.yaml add '{id: tick, type: cron, every: 5m, to: sync}'",
  ],
};

const SERVED = param.text("FLOW|DIR", "What is served; by default this folder, or the one in it that is served", {
  completes: "file",
});

export const WORKERS = {
  name: "workers",
  summary: "List the built-in workers, and the processes that are connected as workers",
  details: THROUGH_SERVER,
  arguments: { path: SERVED },
  flags: { json: JSON_FLAG, ...CONNECTION_FLAGS },
  examples: ["workers flows/"],
};

export const WORKER = {
  name: "worker",
  summary: "Turn a worker on or off",
  details: `The triggers of a worker that is off are pending. The change outlives restarts. ${THROUGH_SERVER}`,
  arguments: {
    action: required(param.choice("ACTION", ["add", "remove"], "Say which")),
    name: required(param.text("WORKER", "Name a worker, such as http or cron")),
    path: SERVED,
  },
  flags: WORKERS.flags,
  examples: ["worker remove cron flows/", "worker add http"],
};

export const FUNCTIONS = {
  name: "functions",
  summary: "List the functions that workers offer and flows call",
  details: "Rates and errors are those of the server that has the data folder, since it started.",
  arguments: { path: SERVED },
  flags: { name: param.text("NAME", "Show this one, with its schemas"), ...WORKERS.flags },
  examples: ["functions flows/", "functions --name score"],
};

export const CALL = {
  name: "call",
  summary: "Call a function with one record, and print its result",
  details:
    "The call is real, and is made once. A worker's function needs the running server that the worker is connected to.",
  arguments: {
    name: required(param.text("FUNCTION", "Name a function, as `sohara functions` lists them")),
    record: param.text("JSON", "The record; by default, or with -, that on stdin"),
    path: SERVED,
  },
  flags: { timeout: param.text("DURATION", "How long to wait for the result; by default, 30s"), ...CONNECTION_FLAGS },
  examples: [`call score '{"amount": 5}'`, "call score - flows/ < order.json"],
};

export const TAP = {
  name: "tap",
  summary: "Watch the records that leave a step of a served flow",
  details:
    "It prints JSON Lines until Ctrl-C: every record, or a sample of 20 a second if there are more. Secrets are masked.",
  arguments: { flow: FLOW, step: required(param.text("STEP", "Name a step or a trigger of the flow")) },
  flags: {
    in: param.toggle("Watch those that enter it"),
    limit: param.integer("N", "Stop after N records", 1),
    json: param.toggle("Print each with its time, its id and the number left out before it"),
    data: DATA_FLAG,
    "admin-token": TOKEN_FLAG,
  },
  examples: ["tap orders.yaml enrich", "tap orders.yaml send --in --limit 5"],
};
