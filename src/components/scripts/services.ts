import { dirname } from "pathe";
import { sleep } from "../../util/clock.ts";
import type { LogLevel, StepContext } from "../../contracts/context.ts";
import { parseDuration } from "../../util/duration.ts";
import { RecordError } from "../../util/errors.ts";
import { parseJson } from "../../data/json_read.ts";
import { show, toText } from "../../data/json_write.ts";
import type { Provenance } from "../../data/lineage.ts";
import { isNumeric, toDouble } from "../../data/number.ts";
import { displayPath } from "../../util/paths.ts";
import type { StateAddress } from "../../messaging/shared_state.ts";
import { type Fields, fromPlain, type Value } from "../../data/value.ts";
import { ScriptDatabase } from "./database.ts";
import { ScriptFolder } from "./folder.ts";
import { ScriptEffects } from "./effects.ts";
import { QUANTUM } from "./protocol.ts";
import type { Grant, Script } from "./script.ts";
import type { Service } from "./thread.ts";

/** What the top level of any script needs, even one that runs outside a flow. `more` is added to its setup. */
export function loadingServices(script: Script, folder: ScriptFolder, more: () => object): Record<string, Service> {
  const { script: file, inline, entry, pluginOptions: options } = script;
  const source = file
    ? { code: file.code, name: displayPath(file.path), folder: dirname(file.path) }
    : { code: inline, name: "inline", folder: folder.root };
  return {
    setup: () => fromPlain({ script: source, entry, options, quantum: QUANTUM, state: {}, ...more() }),
    require: ([from, name]) => folder.module(toText(from), textOf(name, "the name of a module")),
    "file.read": ([path]) => folder.read(textOf(path, "the path")),
    "json.parse": ([text]) => parseJson(textOf(text, "the JSON")),
  };
}

/** The host API of one step's script. This is where grants are checked. */
export class Services {
  readonly effects: ScriptEffects;
  readonly database: ScriptDatabase;

  /** `provenance` and `record` give those of the current call. */
  constructor(
    readonly script: Script,
    readonly context: StepContext,
    provenance: () => Provenance | undefined = () => undefined,
    record: () => Value = () => null,
  ) {
    this.effects = new ScriptEffects(context, provenance);
    this.database = new ScriptDatabase(script.db, context, record);
  }

  /** `state` gives the `ctx.state` that a new sandbox starts with. */
  all(state: () => Fields): Record<string, Service> {
    const { script, context: { plan, step, host, runId, log } } = this;
    const folder = new ScriptFolder(plan.folder, host.dataFolder);
    const setup = () => ({
      kind: script.isCondition ? "condition" : step.kind,
      step: {
        id: step.id,
        name: step.name ?? step.id,
        kind: step.kind,
        type: script.pluginOptions ? script.entry : step.type,
      },
      flow: { name: plan.name, version: plan.version },
      run_id: runId,
      env: plan.env,
      vars: step.vars,
      state: state(),
    });
    return {
      ...loadingServices(script, folder, setup),
      log: ([level, message]) => log(level as LogLevel, toText(message)),
      sleep: ([duration], signal) => sleep(host.clock, millisecondsOf(duration), signal),
      ...this.#granted("file.write", {
        "file.write": ([path, content]) => folder.write(textOf(path, "the path"), toText(content)),
      }),
      ...this.#granted("http", {
        "http.request": async ([options], signal) =>
          (await import("./request.ts")).request(options, this.context, signal),
      }),
      ...this.#granted("db", {
        "db.query": ([sql, params], signal) => this.database.query(textOf(sql, "the SQL"), params, signal),
      }),
      "db.endCall": () => this.database.endCall(),
      ...this.#granted("state", {
        "state.get": async ([scope, key]) => await this.effects.get(addressOf(scope, key)) ?? null,
        "state.set": ([scope, key, value]) => this.effects.set(addressOf(scope, key), value ?? undefined),
      }),
      ...this.#granted("notify", {
        notify: ([topic, payload]) => this.effects.notify(nameOf(topic, "the topic"), payload),
      }),
    };
  }

  close(): Promise<void> {
    return this.database.close();
  }

  #granted(grant: Grant, services: Record<string, Service>): Record<string, Service> {
    const { allow } = this.script;
    if (allow.includes(grant) || allow.includes("all")) return services;
    const refusal = (name: string) => () => {
      throw new RecordError(`sohara.${name} needs the grant "${grant}"; add \`allow: [${grant}]\` to the step`);
    };
    return Object.fromEntries(Object.keys(services).map((name) => [name, refusal(name)]));
  }
}

function textOf(value: Value | undefined, what: string): string {
  if (typeof value === "string") return value;
  throw new RecordError(`${what} must be text, not ${show(value ?? null)}`);
}

/** An empty name is refused, or all records that lack the field would share one. */
function nameOf(value: Value, what: string): string {
  if (isNumeric(value) || (typeof value === "string" && value !== "")) return String(value);
  throw new RecordError(`${what} must be a name, not ${show(value)}`);
}

function addressOf(scope: Value, key: Value): StateAddress {
  return {
    scope: nameOf(scope, "the scope, which comes first,"),
    key: nameOf(key, "the key, which follows the scope,"),
  };
}

function millisecondsOf(duration: Value): number {
  const milliseconds = isNumeric(duration) ? toDouble(duration) : parseDuration(toText(duration));
  if (milliseconds !== undefined) return milliseconds;
  throw new RecordError(`sleep takes milliseconds or a duration such as "2s", not ${show(duration)}`);
}
