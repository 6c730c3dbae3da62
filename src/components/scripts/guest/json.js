// JSON in which a long integer is a BigInt.

const { parse, stringify: stringifyPlain } = JSON;

/** `toJSON` can't give bare digits, so they travel as a string that starts with this and lose their quotes after. */
const TAG = `n${Math.random().toString(36).slice(2)}${Math.random().toString(36).slice(2)}`;
let tagCount = 0;

function defineToJson({ prototype }, value) {
  Object.defineProperty(prototype, "toJSON", { value, writable: true, configurable: true });
}

defineToJson(BigInt, function () {
  tagCount++;
  return TAG + this;
});
// Without this, a `Map` or a `Set` would be written as `{}`.
defineToJson(Map, function () {
  return Object.fromEntries(this);
});
defineToJson(Set, function () {
  return [...this];
});

export function stringify(value, replacer, space) {
  const countBefore = tagCount;
  const text = stringifyPlain(value, replacer, space);
  if (tagCount === countBefore) return text;
  return text.split(`"${TAG}`).reduce((before, part) => before + part.replace('"', ""));
}

JSON.stringify = stringify;

/** Each of `longs` is the digits of a long integer, followed by its path in `json`. */
export function parseWithLongs(json, longs) {
  const root = [parse(json)];
  for (const long of longs) {
    let parent = root, key = 0;
    for (let i = 1; i < long.length; key = long[i++]) parent = parent[key];
    parent[key] = BigInt(long[0]);
  }
  return root[0];
}

export { parse };
