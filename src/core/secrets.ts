/** Masking a value such as `1` or `on` would garble every message and hide nothing. */
const SHORTEST_SECRET = 4;

/** Returns a function that blanks the secrets out of text, also where a URL or JSON has escaped them. */
export function masker(secrets: Iterable<string>): (text: string) => string {
  const spellings = [...secrets].filter((secret) => secret.length >= SHORTEST_SECRET).flatMap((secret) => {
    const text = secret.toWellFormed();
    return [text, encodeURIComponent(text), encodeURI(text), JSON.stringify(text).slice(1, -1)];
  });
  const longestFirst = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((masked, secret) => masked.replaceAll(secret, "***"), text);
}
