import type { OptionType } from "../contracts/options.ts";
import type { StepType } from "../contracts/step_type.ts";
import { STEP_KEYS } from "./keys.ts";
import { type Mapping, mappingOf, type Node } from "./node.ts";
import { type Diagnostics, InvalidValue, type SourceLocation } from "./problems.ts";
import { isCommonKey } from "./reading.ts";
import { suggestion } from "./scalars.ts";
import { parseYaml, plainScalar } from "./yaml.ts";

interface Setting {
  /** `step.option`, perhaps with more levels. */
  key: string;
  keyAt: SourceLocation;
  text: string;
  textAt: SourceLocation;
}

interface StepNodes {
  common: Mapping;
  options: Mapping;
}

const FLAG = "--set ";

/** The arguments of `--set step.option=value`, which override the flow. */
export class Settings {
  readonly #all: Setting[] = [];
  readonly #unused = new Set<Setting>();

  constructor(given: readonly string[], readonly diagnostics: Diagnostics) {
    for (const argument of given) {
      const source = { text: FLAG + argument };
      const [, key, text] = /^([^=]+\.[^=]+)=(.*)$/s.exec(argument) ?? [];
      const keyAt = { source, offset: FLAG.length };
      if (key === undefined) diagnostics.error(keyAt, "write --set step.option=value, as in --set stdin.delimiter=';'");
      else this.#all.push({ key, keyAt, text, textAt: { source, offset: FLAG.length + key.length + 1 } });
    }
    this.#unused = new Set(this.#all);
  }

  apply(id: string, stepType: StepType, nodes: StepNodes): StepNodes {
    const result = { ...nodes };
    for (const setting of this.#all.filter(({ key }) => key.startsWith(`${id}.`))) {
      this.#unused.delete(setting);
      const path = setting.key.slice(id.length + 1).replace(/^config\./, "").replace(/\[(\d+)\]/g, ".$1").split(".");
      const isCommon = isCommonKey(path[0], stepType) && !Object.hasOwn(stepType.options, path[0]);
      const [part, fields] = isCommon ? ["common", STEP_KEYS] as const : ["options", stepType.options] as const;
      this.diagnostics.guard(() => {
        if (isCommon && ["id", "type", "kind", "use"].includes(path[0])) {
          throw new InvalidValue(`--set changes options; "${path[0]}" can only be changed in the flow`, setting.keyAt);
        }
        result[part] = this.#put(result[part], { is: "object", fields }, path, setting) as Mapping;
      });
    }
    return result;
  }

  /** Call it once every step has been read. */
  refuseUnused(ids: string[]): void {
    for (const { key, keyAt } of this.#unused) {
      const [id] = key.split(".");
      const hint = id === "stdin" || id === "stdout"
        ? ` It has its own ${id === "stdin" ? "source" : "sink"}; name that one. The steps are: ${ids.join(", ")}.`
        : suggestion(id, ids, "steps");
      this.diagnostics.error(keyAt, `the flow has no step "${id}".${hint}`);
    }
  }

  #put(node: Node | undefined, type: OptionType | undefined, path: string[], setting: Setting): Node {
    if (path.length === 0) return this.#value(type, setting);
    if (type?.is === "either") {
      type = type.of.map((option) => option.type).find(({ is }) =>
        is === node?.is || is === "object" || is === "mapping"
      );
    }
    if (node?.is === "list") {
      const index = Number(path[0]);
      if (!node.items[index]) {
        throw new InvalidValue(
          `"${path[0]}" is not in the list, which counts from 0 to ${node.items.length - 1}`,
          setting.keyAt,
        );
      }
      const item = this.#put(node.items[index], type?.is === "list" ? type.of.type : undefined, path.slice(1), setting);
      return { ...node, items: node.items.with(index, item) };
    }
    const entries = new Map(node?.is === "mapping" ? node.entries : []);
    // The names of a mapping such as `expr` may have dots in them.
    const isOneKey = type?.is === "mapping" && (type.of.type.is === "expression" || !canNest(type.of.type));
    const [key, ...rest] = isOneKey ? [path.join(".")] : path;
    const inner = type?.is === "object" ? type.fields[key]?.type : type?.is === "mapping" ? type.of.type : undefined;
    // A side input given as a path keeps it when one of the file's options is set.
    if (type?.is === "input" && node?.is === "scalar") entries.set("path", { keyAt: node.at, node });
    entries.set(key, { keyAt: setting.keyAt, node: this.#put(entries.get(key)?.node, inner, rest, setting) });
    return mappingOf(entries, node?.at ?? setting.keyAt);
  }

  #value(type: OptionType | undefined, { text, textAt: at }: Setting): Node {
    const isYaml = /^[[{]/.test(text) && (!type || canNest(type));
    const node = isYaml ? parseYaml({ text }, this.diagnostics) : undefined;
    if (node) return node;
    // A lone `~` or nothing at all is more likely text here, as a delimiter or a placeholder.
    return { is: "scalar", at, isArgument: true, ...(/^~?$/.test(text) ? { value: text } : plainScalar(text)) };
  }
}

function canNest(type: OptionType): boolean {
  if (type.is === "either") return type.of.some((option) => canNest(option.type));
  return ["list", "mapping", "object", "value", "input", "flow"].includes(type.is);
}
