/** Caches prepared patterns, formats or zones. The keys may come from records, so `most` bounds the cache. */
export function memoized<T>(prepare: (text: string) => T, most = 256): (text: string) => T {
  const remembered = new Map<string, T>();
  return (text) => {
    let prepared = remembered.get(text);
    if (prepared === undefined) {
      if (remembered.size >= most) remembered.clear();
      remembered.set(text, prepared = prepare(text));
    }
    return prepared;
  };
}
