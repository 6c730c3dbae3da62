import { type BuiltIn, builtIn } from "./built_in.ts";
import { conversions } from "./conversions.ts";
import { numbers } from "./numbers.ts";
import { others } from "./others.ts";
import { texts } from "./texts.ts";
import { times } from "./times.ts";

export const FUNCTIONS: ReadonlyMap<string, BuiltIn> = new Map(
  [...conversions, ...texts, ...numbers, ...times, ...others].map(builtIn).map((each) => [each.name, each]),
);
