import { SoharaError } from "../util/errors.ts";

/** Builds page/ into one script, styles and font included. `deno task bundle` replaces this module with its result. */
export async function pageScript(): Promise<string> {
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["bundle", "--quiet", "--platform=browser", "--minify", "main.tsx"],
    cwd: new URL("page/", import.meta.url),
    env: { NO_COLOR: "1" },
  }).output();
  const decoder = new TextDecoder();
  if (!success) throw new SoharaError(`the dashboard could not be built: ${decoder.decode(stderr).trim()}`);
  return decoder.decode(stdout);
}
