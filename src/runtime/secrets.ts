import { isCredential } from "../data/credentials.ts";
import { toJson } from "../data/json_write.ts";
import type { Plan } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";
import { masker } from "../data/secrets.ts";
import { yamlFilesIn } from "../flow/files.ts";
import { loadFlow } from "../flow/mod.ts";
import { secretQueriesOf } from "../flow/web_inputs.ts";

/** The secrets to mask in logs and listings. A reload forgets none, as stored records may still contain them. */
export class Secrets {
  readonly #known = new Set<string>();
  #mask = masker([]);

  readonly mask = (text: string): string => this.#mask(text);

  add(...secrets: string[]): void {
    for (const secret of secrets) this.#known.add(secret);
    this.#mask = masker(this.#known);
  }

  /** A var that held a secret in the `original` plan is still treated as one after an operator has changed it. */
  learn(plan: Plan, original = plan): void {
    this.add(...plan.env.values(), ...plan.steps.flatMap(({ options }) => credentialsIn(options.auth)));
    this.add(...secretQueriesOf(plan.steps));
    for (const [name, value] of plan.vars) {
      const first = original.vars.get(name) ?? null, text = toJson(first);
      if (typeof value === "string" && value !== first && this.mask(text) !== text) this.add(value);
    }
  }
}

/** For when no server runs. A served flow gets records from the flows beside it, and these may hold their secrets. */
export async function secretsAround(plan: Plan, registry: Registry): Promise<Secrets> {
  const secrets = new Secrets();
  secrets.learn(plan);
  for (const file of plan.steps.some(({ trigger }) => trigger) ? yamlFilesIn(plan.folder) : []) {
    // An invalid flow is not served, so it has sent no records.
    await loadFlow(file, { registry }).then((other) => secrets.learn(other.plan), () => {});
  }
  return secrets;
}

export function credentialsIn(option: unknown, isSecret = false): string[] {
  if (typeof option === "string") return isSecret ? [option, option.trim()] : [];
  return (option instanceof Map ? [...option] : Object.entries(option ?? {})).flatMap(([name, part]) =>
    name === "source" ? [] : credentialsIn(part, isSecret || isCredential(name))
  );
}
