// What `flatten` and `unflatten` share.

import { opt, type Option } from "../../contracts/options.ts";
import { SoharaError } from "../../util/errors.ts";

export const separatorOption: Option<string> = opt.text("What stands between the parts of a name.").default(".")
  .refine((separator) => {
    if (separator === "") throw new SoharaError('it is empty; write one such as "." or "_"');
    return separator;
  });
