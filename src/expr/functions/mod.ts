import { arrays } from "./arrays.ts";
import { type BuiltIn, builtIn } from "./built_in.ts";
import { conversions } from "./conversions.ts";
import { encodings } from "./encodings.ts";
import { formatNumber } from "./format_number.ts";
import { hashes } from "./hashes.ts";
import { numbers } from "./numbers.ts";
import { objects } from "./objects.ts";
import { others } from "./others.ts";
import { parseLogfmt } from "./parse_logfmt.ts";
import { parseUrl } from "./parse_url.ts";
import { patterns } from "./patterns.ts";
import { powers } from "./powers.ts";
import { texts } from "./texts.ts";
import { times } from "./times.ts";

/** In the order of the manual. */
const DECLARATIONS = [
  ...conversions,
  ...texts,
  ...patterns,
  ...numbers,
  ...powers,
  formatNumber,
  ...times,
  ...arrays,
  ...objects,
  ...encodings,
  parseUrl,
  parseLogfmt,
  ...hashes,
  ...others,
];

export const FUNCTIONS: ReadonlyMap<string, BuiltIn> = new Map(
  DECLARATIONS.map(builtIn).map((each) => [each.name, each]),
);
