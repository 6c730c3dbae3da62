import { diffArrays } from "diff";
import { equals } from "../../data/compare.ts";
import { show, toJson } from "../../data/json_write.ts";
import { typeName, type Value } from "../../data/value.ts";
import type { Span } from "../terminal.ts";

/** Equal records shown on each side of a difference, and differing ones shown in a row. */
const CONTEXT = 2, MOST_IN_A_ROW = 10;

/** Lines that show how records differ from those expected; none if they are the same. */
export function diffRecords(expected: Value[], actual: Value[]): Span[] {
  const changes = diffArrays(expected, actual, { comparator: (a, b) => differences(a, b, "").next().done! });
  if (changes.every(({ added, removed }) => !added && !removed)) return [];
  return changes.flatMap(({ added, removed, value: records }, index): Span[] => {
    if (!added && !removed) {
      return abridged(records, index > 0 ? CONTEXT : 0, index < changes.length - 1 ? CONTEXT : 0)
        .map((line) => ["dim", `  ${line}`]);
    }
    const lines = abridged(records, MOST_IN_A_ROW, 0).map((line): Span =>
      added ? ["green", `+ ${line}`] : ["red", `- ${line}`]
    );
    const before = changes[index - 1];
    const isEdit = added && before?.removed && before.value.length === records.length;
    const edits = isEdit ? records.flatMap((record, i) => [...differences(before.value[i], record, "")]) : [];
    return [...lines, ...edits.slice(0, MOST_IN_A_ROW).map((edit) => `    ${edit}`)];
  });
}

function abridged(records: Value[], head: number, tail: number): string[] {
  const hidden = records.length - head - tail;
  if (hidden < 2) return records.map(toJson);
  return [...records.slice(0, head).map(toJson), `… ${hidden} records`, ...records.slice(head + hidden).map(toJson)];
}

/** The order of fields and the spelling of a number make no difference. Its type does: `"1"` is not `1`. */
function* differences(expected: Value | undefined, actual: Value | undefined, path: string): Generator<string> {
  if (expected instanceof Map && actual instanceof Map) {
    for (const name of new Set([...expected.keys(), ...actual.keys()])) {
      yield* differences(expected.get(name), actual.get(name), path ? `${path}.${name}` : name);
    }
  } else if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length) {
    for (const index of expected.keys()) yield* differences(expected[index], actual[index], `${path}[${index}]`);
  } else if (
    expected === undefined || actual === undefined || typeName(expected) !== typeName(actual) ||
    !equals(expected, actual)
  ) {
    const shown = (value: Value | undefined) => value === undefined ? "no such field" : show(value);
    yield `${path || "the record"}: expected ${shown(expected)}, got ${shown(actual)}`;
  }
}
