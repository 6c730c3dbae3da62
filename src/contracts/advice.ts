// Readers and expressions serve many kinds of step, and word their advice without knowing which one they work for.
// Before a message is shown or stored, the advice that this step's user can't follow is taken out of it.
//
// Advice is a sentence behind the cause, or what follows a semicolon. Its alternatives are joined by ", or ", and each
// reads "set `name`" or "set `name: value`". With "on the source" it is about the steps that read the flow's input.

import type { OptionFields } from "./options.ts";

/** A step, as far as advice is concerned. */
export interface Advised {
  /** Every option of its type, set or not. */
  options: Record<string, unknown>;
  declared?: OptionFields;
}

/** These are no type's options, but any step or flow may have them. */
const COMMON_KEYS =
  /^(when|timeout|retry|on_error|errors_to|idempotency_key|order_by|state|checkpoint|max_errors|max_backlog|env|vars)$/;
const SETTING = /(?:^|\b(?:set|add|and) )`([a-z_]+)(?:: ([^`]+))?`/gi;
const NOT_CSV = /(^|\.)(json|jsonl|ndjson|text|txt|log|parquet)(\.gz|\.zst)?$/i;
const ADVISES = /\b(?:set|add) `/i;
const FOR_ANOTHER_STEP = /` (on|in) (the|an?|its) (?!source|step)/;
const QUOTED = /"(?:[^"\\]|\\.)*"|`[^`]*`/g;

export function withUsefulAdvice(message: string, step: Advised, sources: readonly Advised[] = []): string {
  if (!ADVISES.test(message)) return message;
  // The flag reaches only a step that reads files.
  if (!Array.isArray(step.options.path)) message = message.replace(/ or `--from \w+`/g, "");
  const [cause, ...rest] = splitOutsideQuotes(message, /[.;] /g);
  return rest.reduce((text, sentence) => {
    const opening = sentence.slice(0, 2), advice = sentence.slice(2);
    if (!ADVISES.test(withoutData(advice)) || FOR_ANOTHER_STEP.test(advice)) return text + sentence;
    const steps = advice.includes(" on the source") ? sources.filter(mayReadCsv) : [step];
    const kept = splitOutsideQuotes(advice, /, or /g).flatMap((way) => usefulForm(way.replace(/^, or /, ""), steps));
    if (kept.length === 0) return text;
    const joined = kept.join(", or ").replace(/^`/, "set `");
    return text + opening + (opening === ". " ? joined[0].toUpperCase() + joined.slice(1) : joined);
  }, cause);
}

/** One way to mend a fault, unless none of the steps can take it. */
function usefulForm(way: string, steps: readonly Advised[]): string[] {
  const named = Array.from(
    withoutData(way).matchAll(SETTING),
    ([, name, value]) => ({ name, value }),
  );
  if (named.length === 0) return [way];
  const able = steps.filter((step) => named.every(({ name, value }) => takes(step, name, value)));
  const isDone = (step: Advised) => named.every(({ name, value }) => isSet(step.options[name], value));
  if (able.some((step) => !isDone(step))) return [way];
  // An option that is set may still be set wrongly.
  if (able.length === 0 || named.some(({ value }) => value !== undefined)) return [];
  return [way.replace(/\b(?:set|add) `/i, "change `").replace(/^`/, "change `")];
}

function takes({ options, declared }: Advised, name: string, value: string | undefined): boolean {
  if (!Object.hasOwn(options, name)) return COMMON_KEYS.test(name);
  const type = declared?.[name]?.type;
  return type?.is !== "choice" || value === undefined || type.choices.includes(unquoted(value));
}

/** What a later step asks of the source is about the meaning of cells, which JSON and Parquet leave in no doubt. */
function mayReadCsv({ options: { format, path } }: Advised): boolean {
  return [format ?? path].flat().some((name) => !NOT_CSV.test(String(name)));
}

function isSet(actual: unknown, advised: string | undefined): boolean {
  const values = actual instanceof Map ? [...actual] : [actual ?? []].flat();
  if (advised === undefined) return values.length > 0;
  const wanted = advised === "tab" ? "\t" : unquoted(advised.replace(/^\[(.*)\]$/, "$1"));
  return values.some((value) => String(value) === wanted);
}

function unquoted(value: string): string {
  return value.replace(/^"(.*)"$/, "$1");
}

/** A message shows data in double quotes, and what that says is no advice. */
function withoutData(text: string): string {
  return text.replace(QUOTED, (quoted) => quoted.startsWith("`") ? quoted : '""');
}

/** Each part but the first begins with its separator. */
function splitOutsideQuotes(text: string, separator: RegExp): string[] {
  const masked = text.replace(QUOTED, (quoted) => "_".repeat(quoted.length));
  const starts = [0, ...masked.matchAll(separator).map(({ index }) => index)];
  return starts.map((start, i) => text.slice(start, starts[i + 1]));
}
