// Writes dist/sohara.js and its chunks. A chunk loads only when a command or step needs it, which keeps start-up short.

await Deno.remove("dist", { recursive: true }).catch((error) => {
  if (!(error instanceof Deno.errors.NotFound)) throw error;
});
const args = [
  "bundle",
  "--quiet",
  "--unstable-raw-imports",
  "--code-splitting",
  "--minify",
  "--outdir=dist",
  "main.ts",
];
const { code } = await new Deno.Command(Deno.execPath(), { args }).spawn().status;
if (code !== 0) Deno.exit(code);
await Deno.rename("dist/main.js", "dist/sohara.js");
console.log("wrote dist/sohara.js");
