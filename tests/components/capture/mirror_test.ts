import { mirror } from "../../../bench/crash/mirror.ts";
import { seeded } from "../../../bench/data.ts";
import { mysqlTest } from "../../support/mysql.ts";
import { hasPostgres } from "../../support/postgres.ts";

if (hasPostgres) {
  mysqlTest("tables that are mirrored into MySQL and SQLite under load and kills end up identical", async () => {
    await mirror(5000).run(seeded(1), 3);
  });
}
