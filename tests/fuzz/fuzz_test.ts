import { check } from "./check.ts";
import { MAKERS } from "./inputs.ts";

for (const reader of Object.keys(MAKERS)) {
  Deno.test(`damaged ${reader} makes no trap, and nothing outside a block counts`, async () => {
    for (let seed = 0; seed < 150; seed++) await check(reader, seed);
  });
}
