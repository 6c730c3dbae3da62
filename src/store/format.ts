import { StoreVersionError } from "../core/store.ts";

/** The layout that docs/store-format.md describes. */
export const FORMAT = 1;

export function checkFormat(format: number, store: string): void {
  if (format <= FORMAT) return;
  throw new StoreVersionError(
    `${store} has format ${format}, from a newer Sohara; this one reads up to format ${FORMAT}. Upgrade Sohara to open it`,
  );
}
