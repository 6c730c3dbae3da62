import type { Batch } from "../../../data/batch.ts";
import { equals } from "../../../data/compare.ts";
import type { Lineage, Provenance } from "../../../data/lineage.ts";
import type { Fields } from "../../../data/value.ts";

/** Adds to `known` the metadata that a branch changed on its copy, such as who approved it. */
export function changedMetadata(origin: Provenance, { metadata }: Provenance, known?: Fields): Fields | undefined {
  if (!metadata || metadata === origin.metadata) return known;
  for (const [name, value] of metadata) {
    if (!equals(value, origin.metadata?.get(name) ?? null)) (known ??= new Map()).set(name, value);
  }
  return known;
}

export function withMetadata(origin: Provenance, known: Fields | undefined): Provenance {
  return known ? { ...origin, metadata: new Map([...origin.metadata ?? [], ...known]) } : origin;
}

/** The lineage of the merged records. The `layers` number their rows as the first batch does. */
export function lineageOf({ lineage, backing }: Batch, layers: readonly Batch[]): Lineage {
  const others = layers.filter((layer) => layer.lineage !== lineage).map((layer) => {
    const has = new Uint8Array(backing.rowCount);
    for (const row of layer.rows) has[row] = 1;
    return { has, lineage: layer.lineage };
  });
  if (others.length === 0) return lineage;
  return (row) => {
    const origin = lineage(row);
    let known: Fields | undefined;
    for (const other of others) if (other.has[row]) known = changedMetadata(origin, other.lineage(row), known);
    return withMetadata(origin, known);
  };
}
