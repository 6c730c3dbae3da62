import { basename, dirname, extname, join, resolve } from "pathe";
import { RecordError } from "../../util/errors.ts";
import { parseJson } from "../../data/json_read.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import { displayPath, reasonOf } from "../../util/paths.ts";
import { fromPlain, type Value } from "../../data/value.ts";

/** The usual name of a data folder, and the file that marks one under any name. */
const DATA_FOLDER = ".sohara", STORE_FILE = "store.format";

/** The files that a script can reach: those under the flow's folder once links are resolved, except data folders. */
export class ScriptFolder {
  constructor(readonly root: string, readonly dataFolder?: string) {}

  async read(path: string): Promise<string> {
    const file = await this.#confine(path, "read");
    return await explained("read", path, async () => {
      const { isFile, size } = await Deno.stat(file);
      if (!isFile) throw new RecordError("it is not a file");
      if (size > MAX_RECORD_BYTES) throw new RecordError(`it is larger than ${MAX_RECORD_BYTES / 2 ** 20} MiB`);
      return new TextDecoder("utf-8", { fatal: true }).decode(await Deno.readFile(file));
    });
  }

  /** Writes atomically. A new file replaces the old one, so a hard link can't be used to write outside the folder. */
  async write(path: string, text: string): Promise<void> {
    const file = await this.#confine(path, "write");
    await explained("write", path, async () => {
      const old = await Deno.stat(file).catch(() => undefined);
      if (old?.isFile === false) throw new RecordError("it is not a file");
      const draft = join(dirname(file), `.${crypto.randomUUID()}.tmp`);
      await Deno.mkdir(dirname(file), { recursive: true });
      try {
        await Deno.writeTextFile(draft, text, { mode: old?.mode ?? undefined });
        await Deno.rename(draft, file);
      } catch (error) {
        await Deno.remove(draft).catch(() => {});
        throw error;
      }
    });
  }

  /** What `require(name)` means in a module of `folder`. */
  async module(folder: string, name: string): Promise<Value> {
    if (!/^\.\.?(\/|$)/.test(name)) {
      throw new RecordError(
        `can't require "${name}": a script has only "sohara", and its own files such as "./lib.js"`,
      );
    }
    for (const ending of ["", ".js", ".json", "/index.js"]) {
      const path = await this.#confine(resolve(folder, name + ending), "require", name);
      if (!(await Deno.stat(path).catch(() => undefined))?.isFile) continue;
      const text = await this.read(path);
      if (extname(path) !== ".json") {
        return fromPlain({ path, folder: dirname(path), name: displayPath(path), code: text });
      }
      return fromPlain({ path, value: await explained("require", name, () => parseJson(text)) });
    }
    throw new RecordError(`can't require "${name}": there is no such file`);
  }

  /** Resolves all links, and refuses a path that the script may not reach. */
  #confine(path: string, action: string, shown = path): Promise<string> {
    return explained(action, shown, async () => {
      const root = await realPath(this.root), file = await realPath(resolve(this.root, path));
      if (!contains(root, file)) throw new RecordError("it is outside the flow's folder, which no grant opens");
      if (await this.#isData(root, file)) throw new RecordError("it is in the data folder, which no grant opens");
      return file;
    });
  }

  async #isData(root: string, file: string): Promise<boolean> {
    if (this.dataFolder !== undefined && contains(await realPath(resolve(this.dataFolder)), file)) return true;
    for (let path = file; path !== root; path = dirname(path)) {
      if (basename(path).toLowerCase() === DATA_FOLDER || await exists(join(dirname(path), STORE_FILE))) return true;
    }
    return false;
  }
}

function contains(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.replace(/\/?$/, "/"));
}

function exists(path: string): Promise<boolean> {
  return Deno.lstat(path).then(() => true, () => false);
}

/** Resolves a path whose last parts need not exist. A dangling link is refused, since it could later point anywhere. */
async function realPath(path: string): Promise<string> {
  if (await exists(path) || dirname(path) === path) return resolve(await Deno.realPath(path));
  return join(await realPath(dirname(path)), basename(path));
}

async function explained<T>(action: string, path: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    const isFinal = cause instanceof RecordError || cause instanceof TypeError;
    throw new RecordError(`can't ${action} "${path}": ${reasonOf(cause)}`, { cause, class: isFinal ? "data" : "io" });
  }
}
