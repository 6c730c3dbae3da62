import { type BuiltIn, builtIn } from "./built_in.ts";
import { conversions } from "./conversions.ts";
import { numbers } from "./numbers.ts";
import { others } from "./others.ts";
import { texts } from "./texts.ts";

export const FUNCTIONS: ReadonlyMap<string, BuiltIn> = new Map(
  [...conversions, ...texts, ...numbers, ...others].map(builtIn).map((each) => [each.name, each]),
);
