export const RULES = {
  place: "Every acknowledged record is in exactly one place, and a file keeps what it had committed",
  results: "The results are those of an undisturbed run",
  calls: "An outside call is repeated only after a crash or its own failure, and then under the same key",
  status: "What the API says of an event is what happened to it",
  progress: "A process ends only when told to, and then promptly, and trouble holds up only what lies behind it",
};

/** A broken rule. Failures with the same `kind` are counted together, and shrinking keeps the kind. */
export class Violation extends Error {
  constructor(readonly rule: keyof typeof RULES, readonly kind: string, readonly detail: string) {
    super(`${kind}: ${detail}`);
  }
}
