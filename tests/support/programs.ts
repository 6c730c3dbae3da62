// For tests that drive other programs.

/** Gives a `Deno.test` for tests that need a program. Without it they are skipped, except in CI, where they fail. */
export function testsNeeding(program, isInstalled) {
  const ignore = !isInstalled && Deno.env.get("CI") !== "true";
  return (name, fn) =>
    Deno.test({ name: ignore ? `${name} (skipped: ${program} is not installed)` : name, ignore, fn });
}

/** Gives what the program prints, and throws if it fails. */
export function run(program, args, options) {
  const { success, stdout, stderr } = new Deno.Command(program, { args, ...options }).outputSync();
  if (!success) throw new Error(`${program} failed: ${new TextDecoder().decode(stderr)}`);
  return new TextDecoder().decode(stdout).trim();
}
