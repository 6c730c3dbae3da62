import type { Option } from "../../contracts/options.ts";
import { defineStep, type StepType } from "../../contracts/step_type.ts";
import { SoharaError } from "../../util/errors.ts";
import map from "./map.ts";

/** A type that is a `map` with just one of its options, which it calls `fields`. */
export function mapPart(
  option: "project" | "drop" | "rename",
  described: Pick<StepType, "type" | "summary" | "example">,
): StepType {
  const fields = (map.options[option] as Option<unknown[] | undefined>).required().refine((fields) => {
    if (fields.length === 0) throw new SoharaError("name at least one field");
    return fields;
  });
  return defineStep({
    ...described,
    kind: "transform",
    main: "fields",
    details: `It is a [\`map\`](steps.md#map-transform) with just \`${option}\`.`,
    options: { fields },
    isStateless: true,
    standsFor: ({ fields }) => ({ type: "map", options: { [option]: fields } }),
    create: ({ fields }, context) => map.create({ [option]: fields }, context),
  });
}
