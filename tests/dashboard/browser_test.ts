import assert from "node:assert/strict";
import { eventually } from "../server/support.ts";
import { CHROMIUM, DashboardFixture, TOKEN } from "./support.ts";

const ignore = !CHROMIUM && Deno.env.get("CI") !== "true";
const name = `the dashboard in a browser${ignore ? " (skipped: chromium is not on the PATH)" : ""}`;

const MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>";
const VIEWS = [
  "overview",
  "flow?flow=orders&step=size",
  "approvals",
  "dead-letters",
  "waiting",
  "backlog",
  "events",
  "history",
  "triggers",
  "state",
  "server",
];

Deno.test({ name, ignore, sanitizeOps: false, sanitizeResources: false }, async (t) => {
  assert.ok(CHROMIUM, "chromium is not on the PATH");
  await using fixture = new DashboardFixture();
  await fixture.open();
  const page = await fixture.signedIn();

  const visit = (place) => page.evaluate((hash) => location.hash = hash, `#/${place}`);
  const see = (text, within = page) => within.getByText(text).first().waitFor();
  const press = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
  const row = (text) => page.getByRole("row").filter({ hasText: text });
  const dialog = page.getByRole("dialog"), details = page.getByRole("region", { name: "Details" });
  const step = (title, run) =>
    t.step(title, async () => {
      await run();
      assert.deepEqual(fixture.faults.splice(0), []);
    });
  async function lineIn(file, text) {
    for (const deadline = Date.now() + 20_000; Date.now() < deadline; await page.waitForTimeout(25)) {
      const line = await Deno.readTextFile(fixture.folder.path(file)).then(
        (all) => all.split("\n").find((each) => each.includes(text)),
        () => {},
      );
      if (line) return line;
    }
    assert.fail(`${file} has no line with ${text}`);
  }

  await step("the printed link signs in, and leaves no token in the address", async () => {
    await see("Nothing does");
    assert.equal(page.url(), `${fixture.url}/admin/ui`);
  });

  await step("the page holds no data, allows only its own script, and can't be framed", async () => {
    const response = await fetch(`${fixture.url}/admin/ui`), policy = response.headers.get("Content-Security-Policy");
    assert.equal(response.status, 401);
    assert.doesNotMatch(await response.text(), /billing/);
    assert.match(policy, /^default-src 'none'; script-src 'sha256-[^' ]+';.*frame-ancestors 'none'/);
  });

  await step("without the token it asks for it, and then shows what was asked for", async () => {
    await using other = await fixture.tab("/admin/ui#/triggers");
    await other.getByLabel("Admin token").fill("wrong");
    await press("Sign in", other);
    await see("refused that token", other);
    await other.getByLabel("Admin token").fill(TOKEN);
    await other.keyboard.press("Enter");
    await see("orders / webhook", other);
    await press("Sign out", other);
    await other.reload();
    await see("Admin token", other);
  });

  await step("a flow is drawn with its rates, and a step shows its records as they were written", async () => {
    await visit("flow?flow=orders");
    const node = page.locator(".node", { hasText: "size" });
    await node.click();
    assert.equal(await page.locator(".node").count(), 7);
    assert.equal(await page.locator(".edge").count(), 7);
    await page.locator(".edge text", { hasText: "if amount > 1000" }).waitFor();
    await see("Watching for records");
    const record = `{"id":8202522731445525542,"amount":1.10,"2024":1e3,"customer":"${MARKUP}"}`;
    await fixture.order(record);
    assert.equal(await page.locator(".samples code").textContent(), record);
    await see(/^0\.\d\/s$/, node);
    assert.equal(await page.locator("main img, main script").count(), 0);
  });

  await step("it opens on what needs attention, from where an approval is edited and approved", async () => {
    await fixture.order('{"id":9007199254740993,"amount":2500.50,"customer":"Large"}');
    await visit("overview");
    await page.getByRole("link", { name: "1 approval to decide in orders" }).click();
    await see("9007199254740993", details);
    await page.getByLabel("Decide as").fill("mallory");
    await press("Approve");
    await see("mallory", details.getByRole("alert"));
    await page.getByLabel("Decide as").fill("ana");
    await press("Edit");
    await page.getByLabel("amount").fill("2400.10");
    await press("Approve with edits");
    await see("Nothing to decide");
    assert.match(await lineIn("ledger.jsonl", "Large"), /"id":9007199254740993,"amount":2400\.10,/);
  });

  await step("an owner's link needs no token, and decides only when a button is pressed", async () => {
    await fixture.order('{"amount":5000,"customer":"<b>Linked</b>"}');
    const { link, owner } = JSON.parse(await lineIn("notices.jsonl", "Linked"));
    await eventually(async () => assert.equal(JSON.parse(await fixture.api("GET", "/approvals")).items.length, 1));
    await using other = await fixture.tab(link);
    await see("Order of 5000 for <b>Linked</b>", other);
    assert.equal(JSON.parse(await fixture.api("GET", "/approvals")).items.length, 1);
    await other.getByLabel("Reason").fill("too much");
    await press("Reject", other);
    await see("Decided by", other);
    assert.match(await other.locator(".facts").textContent(), new RegExp(`${owner}.*too much`));
    assert.deepEqual(JSON.parse(await fixture.api("GET", "/approvals")).items, []);
    await other.goto(link.slice(0, -4));
    await see("This link is not valid", other);
  });

  await step("shared state is set, with its numbers as they were typed, and deleted", async () => {
    await visit("state");
    await press("Set a value");
    await dialog.getByLabel("Scope").fill("blocked");
    await dialog.getByLabel("Key").fill("A/B & Co");
    await dialog.getByLabel("Value").fill('{"owes": 1.10');
    await press("Save");
    await see("not valid JSON", dialog);
    await dialog.getByLabel("Value").fill('{"owes": 1.10}');
    await press("Save");
    await see('{"owes":1.10}', row("A/B & Co"));
    await press("Edit");
    await dialog.getByLabel("Value").fill(JSON.stringify({ key: TOKEN }));
    await press("Save");
    await see('{"key":"***"}', row("A/B & Co"));
    await press("Edit");
    await dialog.getByLabel("Value").fill('{"renamed": "***"}');
    await press("Save");
    await see("where a secret was hidden", dialog);
    await press("Cancel", dialog);
    await press("Delete");
    await press("Delete", dialog);
    await see("No values");
  });

  await step("a search by keyboard tells an event's story, with its trace", async () => {
    const id = await fixture.order('{"amount":-1,"customer":"Negative"}');
    await page.keyboard.press("/");
    await page.keyboard.type(`${id}\n`);
    await see("the amount must be above zero", page.getByRole("region", { name: "What happened" }));
    await see("validate", page.getByRole("region", { name: "Trace" }));
    await visit("events?id=orders:webhook:999");
    await see("No such event");
  });

  await step("a dead letter is replayed once its cause is mended, and another is dropped", async () => {
    await fixture.order('{"amount":7,"customer":"Initech"}');
    await visit("dead-letters?flow=billing");
    await see("Initech", details);
    await fixture.api("PUT", "/vars/billing/blocked", '"nobody"');
    await press("Replay");
    await lineIn("ledger.jsonl", "Initech");
    await see("No dead letters");
    await visit("dead-letters");
    await press("Drop");
    await press("Drop", dialog);
    await see("No dead letters");
    assert.deepEqual(JSON.parse(await fixture.api("GET", "/dead-letters")).items, []);
  });

  await step("many dead letters come a page at a time, and are walked by keyboard and dropped together", async () => {
    await fixture.api(
      "POST",
      "/triggers/orders/backfill/fire?wait=20s",
      JSON.stringify(Array.from({ length: 120 }, (_, n) => ({ n, amount: 0 }))),
    );
    await see("1–50");
    await press("Next page");
    await see("51–100");
    assert.equal(await page.locator("[data-row]").count(), 50);
    await page.keyboard.type("jjjk\n");
    await see('"n": 51', details);
    await press("Drop all");
    await see("Drop 120 dead letters?");
    await press("Drop all", dialog);
    await see("120 dropped");
    await see("No dead letters");
  });

  await step("triggers show their next times, and are switched and fired", async () => {
    await page.keyboard.type("gt");
    await see(/^1 Jan \d{4}, /, row("yearly"));
    await row("yearly").getByRole("switch").click();
    await see("disabled", row("yearly"));
    await row("yearly").getByRole("switch").click();
    await press("Fire", row("yearly"));
    await dialog.getByLabel("Record").fill('{"year": 2031}');
    await press("Fire", dialog);
    await page.getByRole("status").getByRole("link").click();
    await page.getByRole("link", { name: "A record at signed" }).click();
    await see("For signed with the key 2031");
  });

  await step("a removed trigger of the file is restored", async () => {
    await visit("triggers");
    await press("Remove", row("yearly"));
    await press("Remove", dialog);
    await press("Restore", row("yearly"));
    await see("active", row("yearly"));
  });

  await step("a trigger whose worker is off is pending, with its fix", async () => {
    await visit("server");
    await see("this node");
    await page.getByRole("switch", { name: "Run the cron worker" }).click();
    await visit("triggers");
    await see("sohara worker add cron", row("yearly"));
    await press("Turn on cron");
    await see("active", row("yearly"));
  });

  await step("a trigger is added through the form that its schema gives", async () => {
    await press("Add a trigger");
    await dialog.getByLabel("Flow").selectOption("orders");
    await dialog.getByLabel("Leads to").selectOption("validate");
    await dialog.getByLabel("Id", { exact: true }).fill("webhook");
    await dialog.locator("[name=path]").fill("/partner");
    await press("Add", dialog);
    await see("already has a trigger", dialog);
    await dialog.getByLabel("Id", { exact: true }).fill("partner");
    await press("Add", dialog);
    await see("active", row("orders / partner"));
    await fixture.order('{"amount":3,"customer":"Partner"}', "/partner");
    await lineIn("ledger.jsonl", "Partner");
    await press("Remove", row("orders / partner"));
    await press("Remove", dialog);
    await row("orders / partner").waitFor({ state: "detached" });
  });

  await step("a paused flow keeps a backlog until it is resumed", async () => {
    await visit("flow?flow=orders");
    await press("Pause");
    await see("Paused orders");
    await fixture.order('{"amount":4,"customer":"Held"}');
    await see("1 event yet to go through");
    await press("Resume");
    await lineIn("ledger.jsonl", "Held");
  });

  await step("it says when the server is gone, and recovers by itself", async () => {
    await visit("history");
    await fixture.kill();
    await see("has not answered since");
    await fixture.start();
    await page.getByText("has not answered since").waitFor({ state: "detached" });
    await see("killed", row("orders"));
  });

  await step("on a phone in the dark, every view fits the screen", async () => {
    await fixture.order(`{"amount":5000,"customer":"${"x".repeat(300)}"}`);
    await fixture.order('{"amount":0}');
    await using phone = await fixture.signedIn({ viewport: { width: 375, height: 700 }, colorScheme: "dark" });
    await press("Menu", phone);
    await phone.getByRole("link", { name: "billing", exact: true }).click();
    await see("ledger", phone);
    const background = () => phone.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
    assert.match(await background(), /^rgb\(\d\d, /);
    for (const view of VIEWS) {
      await phone.goto(`${fixture.url}/admin/ui#/${view}`);
      await phone.waitForFunction(() => document.querySelector("h1") && !document.querySelector(".loading"));
      assert.equal(await phone.evaluate(() => document.documentElement.scrollWidth), 375, view);
    }
    await press("Menu", phone);
    await press("Switch between light and dark", phone);
    assert.match(await background(), /^rgb\(2\d\d, /);
  });
});
