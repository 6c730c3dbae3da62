import { isDigit } from "./json_read.ts";
import { isText, Notated } from "./notation.ts";
import { Exact, fitsDouble, isNumeric, type Numeric, toDouble } from "./number.ts";
import type { Fields, Value } from "./value.ts";

// JavaScript forgets how a number was spelt, and moves names such as `2024` to the front of an object. Users' code gets
// ordinary objects all the same, and what it left alone is put right afterwards from the record that it was given.

/** An integer that a double may round. */
export function isLong(number: Numeric): boolean {
  return Math.abs(toDouble(number)) > Number.MAX_SAFE_INTEGER && /^-?\d+$/.test(String(number));
}

type Path = (string | number)[];

export function visit(value: Value, path: Path, see: (value: Value, path: Path) => void): void {
  see(value, path);
  if (!Array.isArray(value) && !(value instanceof Map)) return;
  value.forEach((item: Value, key: string | number) => {
    path.push(key);
    visit(item, path, see);
    path.pop();
  });
}

/** What comes back from JavaScript that was given this number. */
function echoOf(number: Numeric): string {
  return isLong(number) ? String(number) : JSON.stringify(toDouble(number));
}

/** JavaScript moves such a name to the front of its object. */
export function isIndex(name: string): boolean {
  return isDigit(name.charCodeAt(0)) && /^(0|[1-9]\d*)$/.test(name);
}

/**
 * Gives the function that restores spelling and order in a result. A number gets its spelling back where it
 * has its value still and stands in the same place, or elsewhere under the same name. One whose digits a double can't
 * hold gets them back under any name, and so does a text its notation.
 */
export function restorer(original: Value): (result: Value) => Value {
  let moved: { numbers: Map<string, Numeric>; texts: Map<string, Notated>; objects: Map<string, Fields> } | undefined;
  const survey = () => {
    const numbers = new Map<string, Numeric>(), texts = new Map<string, Notated>(), objects = new Map<string, Fields>();
    visit(original, [], (item, path) => {
      if (item instanceof Map) { for (const name of item.keys()) if (isIndex(name)) objects.set(name, item); }
      if (item instanceof Notated) texts.set(item.text, item);
      if (!(item instanceof Exact) || !Number.isFinite(item.number)) return;
      numbers.set(`${echoOf(item)} ${path.findLast((key) => typeof key === "string") ?? ""}`, item);
      if (!fitsDouble(item)) numbers.set(echoOf(item), item);
    });
    return moved = { numbers, texts, objects };
  };

  const restore = (result: Value, before: Value | undefined, name: string): Value => {
    if (result === before) return result;
    if (result === null || isNumeric(result)) {
      const echo = String(result);
      if (isNumeric(before) && echoOf(before) === echo) return before;
      if (before instanceof Exact && result === before.number && fitsDouble(before)) return before;
      const { numbers } = moved ?? survey();
      return numbers.get(`${echo} ${name}`) ?? numbers.get(echo) ?? result;
    }
    if (isText(result)) {
      const text = String(result);
      return isText(before) && String(before) === text ? before : (moved ?? survey()).texts.get(text) ?? result;
    }
    if (typeof result !== "object") return result;
    if (Array.isArray(result)) {
      return result.map((item, index) => restore(item, Array.isArray(before) ? before[index] : undefined, name));
    }
    const counterpart = before instanceof Map ? before : undefined;
    let names = [...result.keys()];
    const indexes = names.filter(isIndex);
    if (indexes.length > 0) {
      const model = indexes.some((index) => counterpart?.has(index))
        ? counterpart
        : indexes.map((index) => (moved ?? survey()).objects.get(index)).find(Boolean);
      if (model) names = reordered(result, model);
    }
    return new Map(names.map((each) => [each, restore(result.get(each)!, counterpart?.get(each), each)]));
  };
  return (result) => restore(result, original, "");
}

/** Each name that JavaScript moved goes back behind the name that it followed in `model`. New ones go last. */
function reordered(fields: Fields, model: Fields): string[] {
  const leading: string[] = [], following = new Map<string, string[]>();
  let run = leading;
  for (const name of model.keys()) {
    if (!fields.has(name)) continue;
    if (isIndex(name)) run.push(name);
    else following.set(name, run = []);
  }
  const names = [...fields.keys()];
  return leading.concat(
    names.flatMap((name) => isIndex(name) ? [] : [name, ...following.get(name) ?? []]),
    names.filter((name) => isIndex(name) && !model.has(name)),
  );
}
