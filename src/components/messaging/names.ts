import { SoharaError } from "../../util/errors.ts";
import { opt, type Option } from "../../contracts/options.ts";

export function nameOption(description: string): Option<string> {
  return opt.text(description).refine((name) => {
    if (name === "") throw new SoharaError("give a name that is not empty");
    return name;
  });
}
