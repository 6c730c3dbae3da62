// How the npm package starts the bundle with the Deno that it depends on. package.json calls that dependency
// optional only because Deno skips those: it would download any other, and run it as the `deno` of every task.
const { existsSync, readFileSync } = require("node:fs");
const { join } = require("node:path");

exports.bundle = join(__dirname, "../dist/sohara.js");

/** Those on the bundle's second line, which names a `deno` on the PATH. */
exports.flags = () => readFileSync(exports.bundle, "utf8").split("\n", 2)[1].match(/(?<= )-[-A]\S*/g);

/** A project that wants only the client for workers may leave Deno out. */
exports.hasDeno = () => require.resolve.paths("deno").some((folder) => existsSync(join(folder, "deno")));

/** The program itself. The package's own `deno` command is a Node.js script that passes no signal on. */
exports.executable = () => require("deno/install_api.cjs").runInstall();
