// The server settings of a session: those that Sohara depends on, and those that the user asks for.

export type Setting = [name: string, value: string];

/**
 * How values and statements are spelt, whatever the server, the database or the role has been set to. `TimeZone` and the
 * order of day and month in `DateStyle` stay the server's, so that input means what it does to `COPY`.
 */
export const PINNED: Setting[] = [
  ["DateStyle", "ISO"],
  ["IntervalStyle", "postgres"],
  ["extra_float_digits", "3"],
  ["bytea_output", "hex"],
  ["array_nulls", "on"],
  ["standard_conforming_strings", "on"],
  ["quote_all_identifiers", "off"],
];

/** The `-c name=value` and `--name=value` in libpq's `options`, where a backslash keeps a space in a value. */
export function settingsIn(options = ""): Setting[] {
  const found = options.matchAll(/(?<=^|\s)(?:-c\s*|--)([^\s=]+)=((?:\\.|\S)*)/gs);
  return [...found].map(([, name, value]) => [name.replaceAll("-", "_"), value.replace(/\\(.)/gs, "$1")]);
}

/** One statement that applies the settings in order, for the session or only until the transaction ends. */
export function statementFor(settings: Setting[], scope: "session" | "transaction"): string {
  const calls = settings.map((setting) => `pg_catalog.set_config(${setting.map(literal)}, ${scope === "transaction"})`);
  return `SELECT ${calls.join(", ")}`;
}

/** Text as SQL. This form means the same whatever `standard_conforming_strings` is. */
export function literal(text: string): string {
  return `E'${text.replace(/['\\]/g, "$&$&")}'`;
}
