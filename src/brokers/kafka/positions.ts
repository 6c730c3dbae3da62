import type { ConsumerHost, Positions } from "../../contracts/broker.ts";
import type { Value } from "../../data/value.ts";
import { EARLIEST, LATEST, partitionsOf, type Topic } from "./cluster.ts";
import type { GroupOffsets } from "./group_offsets.ts";

/** How far a partition has been read. It is stored as an object with these fields. */
export interface Position {
  /** The next to read. It is `EARLIEST` or `LATEST` only until the broker has said which that is. */
  offset: number;
  /** The leader epoch of the last batch, by which the broker tells whether its log still has what was read. */
  epoch?: number;
  topicId?: string;
  /** How often offsets that were read have been given out again. Ids include it, and so stay unique. */
  resets: number;
  /** How many partitions the topic had when reading began. Later ones are read whole, whatever `start` says. */
  initialPartitions: number;
}

export function partitionName(topic: string, partition: number): string {
  return `${topic}/${partition}`;
}

export function partitionNumber(name: string): number {
  return Number(name.slice(name.lastIndexOf("/") + 1));
}

export function encodePosition(position: Position): Value {
  return new Map(Object.entries(position).filter(([, value]) => value !== undefined));
}

export function decodePosition(value: Value | undefined): Position | undefined {
  return value instanceof Map ? Object.fromEntries(value) as unknown as Position : undefined;
}

export function isOfOtherTopic({ topicId }: Position, { id }: Topic): boolean {
  return topicId !== undefined && id !== undefined && topicId !== id;
}

interface PositionSources {
  stored: Positions;
  group?: GroupOffsets;
  start: ConsumerHost["start"];
  /** How many partitions the topic had when the consumer connected. */
  firstCount?: number;
}

/** Where to read partitions from: our stored position, else the group's offset, else what `start` says. */
export async function startingPositions(
  topic: Topic,
  partitions: readonly number[],
  { stored, group, start, firstCount = topic.leaders.length }: PositionSources,
): Promise<{ partition: number; position: Position; isStored: boolean }[]> {
  const ours = partitionsOf(topic).map((partition) => decodePosition(stored.get(partitionName(topic.name, partition))));
  const isNeeded = partitions.some((partition) => !ours[partition]);
  const committed = isNeeded && group ? await group.read(partitionsOf(topic)) : new Map<number, number>();
  const known = ours.filter((position) => position !== undefined);
  const counts = known.map((position) => isOfOtherTopic(position, topic) ? 0 : position.initialPartitions);
  const ofGroup = committed.size > 0 ? Math.max(...committed.keys()) + 1 : firstCount;
  const initialPartitions = counts.length > 0 ? Math.min(...counts) : ofGroup;
  return partitions.map((partition) => {
    const offset = committed.get(partition) ??
      (start === "latest" && partition < initialPartitions ? LATEST : EARLIEST);
    const position = ours[partition] ?? { offset, topicId: topic.id, resets: 0, initialPartitions };
    return { partition, position, isStored: !!ours[partition] };
  });
}
