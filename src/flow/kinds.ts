import type { StepKind } from "../contracts/plan.ts";
import type { Link } from "./graph.ts";
import { nameOf } from "./option_checker.ts";
import type { Level, Reading } from "./reading.ts";
import { alternatives } from "./scalars.ts";
import { isTrigger } from "./triggers.ts";

/** What a step's position in the graph says about its kind. */
interface Position {
  isFed: boolean;
  feedsOn: boolean;
  /** Only sources come before it in the chain, so it may be meant as one more. */
  followsOnlySources: boolean;
}

/**
 * Picks one reading for each step. Where a type has several kinds and the step names none, its position and its
 * options must leave just one: a wrong guess between a source and a sink would overwrite the input.
 */
export function chooseKinds(all: Reading[][], edges: Link[], level: Level): Reading[] {
  const fed = new Set(edges.map((edge) => edge.to)), feeding = new Set(edges.map((edge) => edge.from));
  const targets = new Set<string>(), sides = new Set<string>();
  for (const readings of all) {
    const { outline: { id }, references, commonReferences } = bestMatches(readings)[0];
    for (const reference of [...references, ...commonReferences]) {
      const other = level.prefix + nameOf(reference);
      if (reference.is === "input") sides.add(other);
      else if (commonReferences.includes(reference) && reference.option.startsWith("inputs")) {
        feeding.add(other);
        fed.add(id);
      } else if (reference.is === "target") targets.add(other);
    }
  }
  const isInChain = (id: string) => edges.length === 0 && !targets.has(id) && !sides.has(id);
  const chain = all.map(([{ outline }]) => outline.id).filter(isInChain);
  const before: StepKind[] = level.prefix ? ["control"] : [];
  return all.map((readings) => {
    const { id } = readings[0].outline;
    const followsOnlySources = isInChain(id) && !fed.has(id) && before.every((kind) => kind === "source");
    const follows = isInChain(id) && before.length > 0 && !(followsOnlySources && feeding.has(id));
    const chosen = choose(readings, level, {
      isFed: fed.has(id) || targets.has(id) || follows,
      feedsOn: feeding.has(id) || sides.has(id) || (isInChain(id) && id !== chain.at(-1)),
      followsOnlySources,
    });
    // What follows a trigger is not meant as a second source.
    if (isInChain(id)) before.push(isTrigger(chosen.stepType) ? "control" : chosen.stepType.kind);
    return chosen;
  });
}

function choose(readings: Reading[], { loader }: Level, { isFed, feedsOn, followsOnlySources }: Position): Reading {
  const without = (list: Reading[], kind: StepKind) => {
    const rest = list.filter((reading) => reading.stepType.kind !== kind);
    return rest.length > 0 ? rest : list;
  };
  const mayBeSecondSource = isFed && feedsOn && followsOnlySources;
  let left = isFed && !mayBeSecondSource ? without(readings, "source") : readings;
  if (!isFed && feedsOn) left = without(left, "sink");
  left = bestMatches(left);
  if (mayBeSecondSource && left.some((reading) => reading.stepType.kind === "transform")) {
    left = without(without(left, "source"), "sink");
  } else if (feedsOn && !mayBeSecondSource) left = without(left, "sink");
  const [{ outline, stepType, faults }] = left;
  if (left.length > 1 && faults.length === 0) {
    const kinds = left.map((reading) => reading.stepType.kind);
    const message = `a "${stepType.type}" here could be ${alternatives(kinds.map((kind) => `a ${kind}`))}. ` +
      `Add ${alternatives(kinds.map((kind) => `"kind: ${kind}"`))}`;
    loader.diagnostics.error(outline.at, message, outline.id);
    // The last kind is chosen, since treating the step as a source would cause further errors.
    return left.at(-1)!;
  }
  return left[0];
}

/** The readings whose options have the fewest faults. */
function bestMatches(readings: Reading[]): Reading[] {
  const fewest = Math.min(...readings.map((reading) => reading.faults.length));
  return readings.filter((reading) => reading.faults.length === fewest);
}
