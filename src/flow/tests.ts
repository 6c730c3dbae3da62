import { resolve } from "pathe";
import type { Place } from "../util/errors.ts";
import { schemeOf } from "../util/paths.ts";
import { opt } from "../contracts/options.ts";
import type { PlanStep, StepKind } from "../contracts/plan.ts";
import type { Fields, Value } from "../data/value.ts";
import type { FlowDocument } from "./document.ts";
import { TEST_KEYS } from "./keys.ts";
import type { Loader } from "./loader.ts";
import { child, itemsOf, type Mapping } from "./node.ts";
import { InvalidValue, placeOf } from "./problems.ts";
import { suggestion } from "./scalars.ts";

/** One entry of a flow's `tests`, with all step ids resolved. */
export interface FlowTest {
  name: string;
  place?: Place;
  /** By source id: its records, or the absolute path of a file. A source that is not named reads what it always does. */
  input: Map<string, Value[] | string>;
  /** By step id: what its calls return, in order. */
  mocks: Map<string, Value[]>;
  /** By sink id, the records that it must get, and a part of the message if the run must fail. */
  expect: { records: Map<string, Value[]>; error?: string };
}

/** The steps that a test may name, and those that it means when it names none. */
export interface TestedSteps {
  steps: PlanStep[];
  main: Record<"source" | "sink", string[]>;
}

export function readTests(document: FlowDocument, tested: TestedSteps, loader: Loader): FlowTest[] {
  return itemsOf(child(document.root, "tests")).flatMap((node, index) => {
    const test = loader.check(opt.object(TEST_KEYS), node, `tests[${index}]`, document);
    if (!test || node.is !== "mapping") return [];
    return loader.diagnostics.guard((): FlowTest => {
      const input = byStep(test.input ?? new Map(), node, "input", "source", tested);
      const mocks = test.mocks ?? new Map();
      checkIds(mocks, node, "mocks", undefined, tested.steps);
      return {
        name: test.name ?? `test ${index + 1}`,
        place: placeOf(node.at),
        input: new Map(Array.from(input, ([id, given]): [string, Value[] | string] => {
          if (typeof given !== "string") return [id, records(given, node, "input")];
          return [id, schemeOf(given) ? given : resolve(document.folder, given)];
        })),
        mocks,
        expect: expectation(test.expect, node, tested),
      };
    }) ?? [];
  });
}

function expectation(expect: Value, test: Mapping, tested: TestedSteps): FlowTest["expect"] {
  const given = expect instanceof Map ? expect.get("error") : undefined;
  const error = typeof given === "string" ? given : undefined;
  const rest = error === undefined ? expect : new Map([...expect as Fields].filter(([key]) => key !== "error"));
  const bySink = byStep(rest, test, "expect", "sink", tested);
  return { records: new Map(Array.from(bySink, ([id, each]) => [id, records(each, test, "expect")])), error };
}

function byStep(given: Value, test: Mapping, key: string, kind: "source" | "sink", { steps, main }: TestedSteps) {
  if (given instanceof Map) {
    checkIds(given, test, key, kind, steps);
    return given;
  }
  if (main[kind].length === 1) return new Map([[main[kind][0], given]]);
  const example = steps.filter((step) => step.kind === kind).map(({ id }) => `${id}: […]`).join(", ");
  throw new InvalidValue(
    `the flow has several ${kind}s, so "${key}" must name them, as in {${example}}`,
    child(test, key)?.at,
  );
}

function checkIds(
  given: Map<string, unknown>,
  test: Mapping,
  key: string,
  kind: StepKind | undefined,
  steps: PlanStep[],
) {
  const ids = steps.filter((step) => kind === undefined || step.kind === kind).map(({ id }) => id);
  const unknown = [...given.keys()].find((id) => !ids.includes(id));
  if (unknown === undefined) return;
  const node = child(test, key);
  const noun = kind ?? "step";
  throw new InvalidValue(
    `there is no ${noun} "${unknown}".${suggestion(unknown, ids, `${noun}s`)}${
      kind ? " Records stand in a list." : ""
    }`,
    node?.is === "mapping" ? node.entries.get(unknown)?.keyAt : node?.at,
  );
}

function records(given: Value, test: Mapping, key: string): Value[] {
  if (Array.isArray(given)) return given;
  throw new InvalidValue(
    `"${key}" takes a list of records, as in [{a: 1}], or [] for none`,
    test.entries.get(key)?.node.at,
  );
}
