/** Keys may come from records, so there must be a bound. */
const MAX_REMEMBERED = 256;

/** Spares each row the work of preparing the same pattern, format or zone again. */
export function memoized<T>(prepare: (text: string) => T): (text: string) => T {
  const remembered = new Map<string, T>();
  return (text) => {
    let prepared = remembered.get(text);
    if (prepared === undefined) {
      if (remembered.size >= MAX_REMEMBERED) remembered.clear();
      remembered.set(text, prepared = prepare(text));
    }
    return prepared;
  };
}
