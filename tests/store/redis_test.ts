import { redisTest, startRedis } from "../support/redis.ts";
import { contract } from "./contract.ts";
import { outageContract } from "./outages.ts";
import { open } from "./redis_support.ts";

for (const [name, check] of Object.entries(contract)) {
  redisTest(`redis: ${name}`, async () => {
    await using server = await startRedis();
    await using store = await open(server);
    await using other = await open(server);
    await check(store, other);
  });
}

for (const [name, check] of Object.entries(outageContract)) {
  redisTest(`redis: ${name}`, async () => {
    await using server = await startRedis();
    await check(server, open);
  });
}
