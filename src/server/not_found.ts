import { UsageError } from "../util/errors.ts";
import { didYouMean } from "../util/suggest.ts";

/** What was named does not exist. */
export class NotFound extends UsageError {}

export function notFound(owner: string, kind: string, name: string, known: Iterable<string>): never {
  const names = [...known];
  const hint = names.length > 0 ? `its ${kind}s are ${names.join(", ")}.${didYouMean(name, names)}` : "it has none";
  throw new NotFound(`${owner} has no ${kind} "${name}"; ${hint}`);
}
