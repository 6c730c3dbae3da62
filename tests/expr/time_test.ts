import assert from "node:assert/strict";
import fc from "fast-check";
import { evaluate } from "./support.ts";

const on = (source, x) => JSON.parse(evaluate(source, JSON.stringify({ x })));

Deno.test("date reads every spelling that has one meaning", () => {
  // deno-fmt-ignore
  const spellings = {
    "2026-03-04": [
      "2026-03-04", " 2026-3-4 ", "2026/03/04", "2026.03.04", "20260304", 20260304, "4 Mar 2026", "04-MAR-2026",
      "March 4th, 2026", "Wednesday, the 4th of March 2026", "Mar. 4, 2026", "2026-Mar-04", "04MAR2026", "2026年3月4日",
      "２０２６年３月４日", "2026년 3월 4일", "4. März 2026", "4 de marzo de 2026",
    ],
    "2026-12-25": ["25/12/2026", "12/25/2026", "25.12.2026", "25-12-2026"],
    "2026-03-03": ["03/03/2026"],
    "2026-03-04T15:05:00Z": [
      "2026-03-04T15:05:00Z", "2026-03-04t15:05:00z", "2026-03-04 15:05", "2026-03-04T15:05Z", "2026-03-04 15:05:00+00",
      "2026-03-04T16:05:00.000+01:00", "2026-03-04 15:05:00 UTC", "2026-03-04T16:05:00+01:00[Europe/Paris]",
      "20260304T150500Z", "20260304150500", "Wed, 04 Mar 2026 10:05:00 EST", "Wed, 4 Mar 2026 20:35:00 +0530",
      "Wed Mar  4 15:05:00 2026", "Wed Mar 04 2026 16:05:00 GMT+0100 (Central European Standard Time)",
      "04/Mar/2026:15:05:00 +0000", "March 4, 2026 at 3:05\u202fPM", "3:05 p.m. 4 March 2026", "2026年3月4日 下午3:05",
      "2026年3月4日15時05分", "2026-03-04 15:05:00 +0000 UTC", "4 Mar 2026 16:05 GMT+1", 1772636700, "1772636700000",
    ],
    "2026-03-04T00:00:00Z": ["4 March 2026 12am", "2026-03-03T24:00:00Z"],
    "2026-03-04T15:05:00.123456Z": ["2026-03-04 15:05:00.123456", "2026-03-04 15:05:00,123456", 1772636700123456],
    "2026-03-04T15:05:00.123456789Z": ["1772636700123456789", "1772636700.123456789"],
  };
  for (const [iso, all] of Object.entries(spellings)) for (const x of all) assert.equal(on("date(x)", x), iso, x);
  assert.equal(on("date(x)", ""), null);
});

Deno.test("date refuses what is ambiguous or does not exist", () => {
  for (
    const [x, message] of [
      ["03/04/2026", /"%d\/%m\/%Y" or "%m\/%d\/%Y"/],
      ["3.4.2026 10:00", /"%d.%m.%Y %H:%M"/],
      ["25/12/26", /four-digit year/],
      [46085, /spreadsheet/],
      ["2026-02-29", /exists/],
      ["2026-03-04T25:00:00Z", /exists/],
      ["2026-03-04 10:00 +25:00", /exists/],
      ["2026-03-04 10:00 IST", /known spelling/],
      ["2026-03-04 10:00 Europe/Paris", /known spelling/],
      ["soon", /known spelling/],
      [1e30, /outside the years/],
    ]
  ) assert.throws(() => on("date(x)", x), { name: "RecordError", message }, x);
});

Deno.test("formats are read and written", () => {
  assert.equal(on("date(x, '%d/%m/%y %I:%M %p')", "3/4/26  12:05 am"), "2026-04-03T00:05:00Z");
  assert.equal(on("date(x, '%Y%j')", 2024366), "2024-12-31");
  assert.equal(on("date(x, '%s')", -1.5), "1969-12-31T23:59:58.500Z");
  assert.throws(() => on("date(x, '%F')", "4 March"), /not in the format "%F"/);
  assert.equal(
    on("format_date(x, '%A %-d %B %y, %I%p %3f %j %G-W%V Q%q %:z %%', 'America/St_Johns')", "2027-01-01T18:30:00.25Z"),
    "Friday 1 January 27, 03PM 250 001 2026-W53 Q1 -03:30 %",
  );
  assert.equal(on("format_date(x, '%F', 'America/New_York')", "2026-03-04"), "2026-03-04");
  assert.equal(on("format_date('2026-03-04', x)", "%T".repeat(500)), "00:00:00".repeat(500));
  assert.throws(() => on("format_date('2026-03-04', x)", "%d-".repeat(40_000)), /at most 1,000 characters/);
});

Deno.test("spans are added and measured", () => {
  assert.equal(on("date_add(x, '-1h30m')", "2026-03-04"), "2026-03-03T22:30:00Z");
  assert.equal(on("date_add(x, '7d')", "2026-03-04"), "2026-03-11");
  assert.equal(on("date_add(x, -1, 'ms')", "2026-03-04T00:00:00.000001Z"), "2026-03-03T23:59:59.999001Z");
  assert.equal(on("date_add(x, 1, 'day', 'Europe/Berlin')", "2026-03-28T11:00:00Z"), "2026-03-29T10:00:00Z");
  assert.equal(on("date_diff('2026-03-03', x, 'years')", "2000-03-04"), 25);
  assert.equal(on("date_diff(x, '2026-03-04', 'hours')", "2026-03-03T22:30:00Z"), -1.5);
  assert.throws(() => on("date_add(x, 1e15, 'years')", "2026-03-04"), /outside the years/);
});

Deno.test("the calendar agrees with Temporal", () => {
  const instants = fc.date({ min: new Date("0100-01-01"), max: new Date("9900-01-01"), noInvalidDate: true });
  fc.assert(
    fc.property(instants, fc.integer({ min: -500, max: 500 }), (date, months) => {
      const moved = date.toTemporalInstant().toZonedDateTimeISO("UTC").add({ months });
      assert.equal(Date.parse(on(`date_add(x, ${months}, "months")`, date)), moved.epochMilliseconds);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

Deno.test("zones agree with Temporal around each change of their clocks", () => {
  for (const zone of ["America/New_York", "Europe/London", "Australia/Lord_Howe", "Pacific/Apia"]) {
    let change = Temporal.ZonedDateTime.from(`2011-01-01[${zone}]`);
    for (let count = 0; count < 4; count++) {
      change = change.getTimeZoneTransition("next");
      for (let minutes = -150; minutes <= 150; minutes += 30) {
        const wall = change.toPlainDateTime().add({ minutes }), moment = change.add({ minutes });
        assert.equal(on(`date(x, null, "${zone}")`, wall), wall.toZonedDateTime(zone).toInstant().toString());
        assert.equal(on(`format_date(x, "%FT%T", "${zone}")`, moment.toInstant()), moment.toPlainDateTime().toString());
      }
    }
  }
});
