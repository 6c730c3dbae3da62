// Run by npm after an install. It has the command start Deno without Node.js, which would take as long as a small run.
const { readFileSync, renameSync, writeFileSync } = require("node:fs");
const { join, relative, sep } = require("node:path");
const process = require("node:process");
const { bundle, executable, flags, hasDeno } = require("./deno.cjs");

// npm also runs this in a checkout, and in the clone that it packs for a git URL.
const isInstalled = __dirname.split(sep).at(-3) === "node_modules";

if (isInstalled && hasDeno() && process.platform !== "win32") {
  const command = join(__dirname, "sohara.cjs");
  // Relative, so that node_modules can be moved.
  const near = (path) => `"\${self%/*}"/'${relative(__dirname, path).replaceAll("'", `'\\''`)}'`;
  const start = `DENO_NO_UPDATE_CHECK=1 exec ${near(executable())} run ${flags().join(" ")} ${near(bundle)} "$@"`;
  // To JavaScript the second line is a comment, so a package manager that hands the file to Node.js still can.
  const head = `#!/bin/sh\n":" //; self=$(readlink -f "$0"); ${start}`;
  // A new file, as the old one may be linked to a package manager's store.
  writeFileSync(`${command}.new`, readFileSync(command, "utf8").replace(/^#!.*node$/m, () => head), { mode: 0o755 });
  renameSync(`${command}.new`, command);
}
