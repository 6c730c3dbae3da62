// The client's sticky assignor can leave a member idle, as the fifth of five is with twelve partitions.

export interface Claim {
  member: string;
  /** The partitions that it reads, and the generation of the group in which it got them. */
  owned: readonly number[];
  generation: number;
}

/**
 * Shares partitions evenly and moves as few as it can. One that is taken from a member goes to nobody: that member gives it
 * up and joins again, and the next round hands it on. So no partition has two readers.
 */
export function assign(count: number, claims: readonly Claim[]): Map<string, number[]> {
  const free = new Set(Array(count).keys());
  // A member that missed a round may claim what another has got since.
  const held = claims.toSorted((a, b) => b.generation - a.generation)
    .map(({ member, owned }) => ({ member, partitions: owned.filter((partition) => free.delete(partition)) }))
    .sort((a, b) => b.partitions.length - a.partitions.length || (a.member < b.member ? -1 : 1));
  const unowned = [...free];
  return new Map(held.map(({ member, partitions }, rank) => {
    const share = Math.floor(count / held.length) + (rank < count % held.length ? 1 : 0);
    return [member, [...partitions.slice(0, share), ...unowned.splice(0, Math.max(share - partitions.length, 0))]];
  }));
}
