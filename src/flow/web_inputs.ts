import type { PlanStep } from "../contracts/plan.ts";
import { isWebAddress, withoutSecrets } from "../util/paths.ts";
import { FILE_TYPES } from "./shared_files.ts";

/** The web addresses that these steps read as files, and that have a query or a user. The longest comes first. */
function secretAddressesOf(steps: readonly PlanStep[]): string[] {
  return steps.filter(({ kind, type, trigger }) => kind === "source" && !trigger && FILE_TYPES.includes(type))
    .flatMap(({ options }) => options.path as string[])
    .filter((path) => isWebAddress(path) && withoutSecrets(path) !== path)
    .sort((a, b) => b.length - a.length);
}

export function secretQueriesOf(steps: readonly PlanStep[]): string[] {
  return secretAddressesOf(steps).flatMap((address) => /\?(.+)/s.exec(address)?.[1] ?? []);
}

/** Gives a function that takes the secrets of those addresses out of a text. */
export function withBareAddresses(steps: readonly PlanStep[]): (text: string) => string {
  const addresses = secretAddressesOf(steps);
  return (text) => addresses.reduce((rest, address) => rest.replaceAll(address, () => withoutSecrets(address)), text);
}
