import { StoreVersionError } from "../contracts/store.ts";

/** The version of the stored form. docs/architecture.md#the-store says where each part is defined. */
export const FORMAT = 1;

export function checkFormat(format: number, store: string): void {
  if (format <= FORMAT) return;
  throw new StoreVersionError(
    `${store} has format ${format}, from a newer Sohara; this one reads up to format ${FORMAT}. Upgrade Sohara to open it`,
  );
}
