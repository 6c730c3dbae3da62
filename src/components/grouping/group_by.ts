import { opt, type Option } from "../../contracts/options.ts";
import { parseFieldName } from "../../expr/field_name.ts";
import { keyOption, type Selection, selectionOption } from "../../expr/selector.ts";

type GroupBy = Selection[] | Map<string, Selection>;

export function groupByOption(description: string): Option<GroupBy> {
  return opt.either([opt.list(keyOption()), opt.mapping(selectionOption())], description);
}

/** By the name that each key has in the results. */
export function groupsOf(groupBy: GroupBy = []): Map<string, Selection> {
  return Array.isArray(groupBy) ? new Map(groupBy.map((key) => [resultName(key), key])) : groupBy;
}

/** `$["unit price"]` gives the field `unit price`. Anything longer is named as it is written. */
function resultName({ source }: Selection): string {
  const { root, keys } = parseFieldName(source);
  return root !== undefined && keys.length === 0 ? root : source;
}
