import assert from "node:assert/strict";
import { securityOf } from "../../../src/components/web/smtp.ts";
import { blameFor } from "../../../src/components/web/smtp_replies.ts";
import { eventually, serving } from "../../server/support.ts";
import { mailServer } from "../../support/mail.ts";
import { certificates, numbered, run } from "./support.ts";

const email = ({ port }, more) => ({
  type: "email",
  smtp: `smtp://127.0.0.1:${port}`,
  from: "Shop <shop@example.com>",
  to: "ada@example.com",
  subject: "Hello",
  ...more,
});
const header = ({ raw }, name) => new RegExp(`^${name}:\\s+(.*)`, "mi").exec(raw.split("\r\n\r\n")[0])?.[1];

Deno.test("mails share a connection, and each has its own Message-ID", async () => {
  await using smtp = await mailServer();
  const options = { to: "u${n}@example.com, Boss <boss@example.com>", bcc: "log@example.com", subject: "No. ${n}" };
  assert.equal((await run([email(smtp, options)], numbered(3))).message, undefined);
  const [first] = smtp.mails;
  assert.deepEqual(first.to, ["u1@example.com", "boss@example.com", "log@example.com"]);
  assert.deepEqual([header(first, "Subject"), header(first, "Bcc")], ["No. 1", undefined]);
  assert.match(first.raw, /\r\n\r\n\{"n":1\}/);
  assert.equal(new Set(smtp.mails.map(({ connection }) => connection)).size, 1);
  assert.equal(new Set(smtp.mails.map((mail) => header(mail, "Message-ID"))).size, 3);
});

Deno.test("a record's text adds no header, recipient or markup", async () => {
  await using smtp = await mailServer();
  const name = 'A", x@example.com\r\nBcc: x@example.com';
  const bad = [
    "a@example.com, x@example.com",
    "a@example.com\nx@example.com",
    "g: a@example.com;",
    ["a@example.com"],
    null,
  ];
  const records = ["a@example.com", "Bo <b@example.com>", ...bad].map((to) => ({ to, name, note: "<b>&" }));
  const options = {
    to: "${name} <${to}>",
    subject: "${name}",
    template: "T ${note}",
    html: "<p>${note}</p>",
    errors_to: "errors",
  };
  assert.equal((await run([email(smtp, options)], records)).errors.length, bad.length);
  assert.equal((await run([email(smtp, { ...options, to: "${to}" })], records)).errors.length, bad.length);
  assert.deepEqual(smtp.mails.map(({ to }) => to.join()), ["a", "b", "a", "b"].map((user) => `${user}@example.com`));
  for (const mail of smtp.mails) {
    assert.equal(header(mail, "Bcc"), undefined);
    assert.match(mail.raw, /T <b>&[^]*<p>&lt;b&gt;&amp;<\/p>/);
  }
});

Deno.test("a 5xx fails the record at once, and a 4xx is tried again for just that recipient", async () => {
  const asked = [];
  await using smtp = await mailServer({
    refuse: (address) => asked.push(address) === 2 ? 451 : address.startsWith("gone") ? 550 : 0,
  });
  const step = email(smtp, { to: "${to}", retry: { backoff: "1ms" }, errors_to: "errors", cc: "${cc}" });
  const { errors } = await run([step], [{ to: "a@example.com", cc: "busy@example.com" }, { to: "gone@example.com" }]);
  assert.deepEqual(asked.map((address) => address.split("@")[0]), ["a", "busy", "busy", "gone"]);
  assert.equal(header(smtp.mails[0], "Message-ID"), header(smtp.mails[1], "Message-ID"));
  assert.match(errors.join(), /^the mail server \S+ refused the message: 550 no$/);
});

Deno.test("STARTTLS and TLS from the start verify the server, and then sign in", async () => {
  using own = await certificates();
  for (const [scheme, secure] of [["smtp", false], ["smtps", true]]) {
    await using smtp = await mailServer({ ...own.tls, secure, authOptional: false });
    const send = (password, more) =>
      run([email(smtp, { smtp: `${scheme}://ada:${password}@127.0.0.1:${smtp.port}`, ...more })], [{}]);
    assert.match((await send("p%40ss%20word")).message, /certificate.*see `ca`/);
    assert.match((await send("wrong", { ca: own.ca })).message, /refused the sign-in: 535/);
    await send("p%40ss%20word", { ca: own.ca });
    assert.deepEqual(smtp.mails.map(({ secure, user }) => [secure, user]), [[true, "ada"]]);
  }
});

Deno.test("a password leaves the machine only under TLS", async () => {
  assert.equal(securityOf({ host: "mail.example.com", password: "x" }).requireTLS, true);
  await using smtp = await mailServer();
  const { message } = await run([email(smtp, { smtp: { host: "127.0.0.1", port: smtp.port, tls: "starttls" } })], [{}]);
  assert.match(message, /smtp\.tls/);
  assert.equal(smtp.mails.length, 0);
});

Deno.test("a server that never greets runs into the timeout", async () => {
  await using smtp = await mailServer({ onConnect() {}, closeTimeout: 1 });
  assert.match((await run([email(smtp, { timeout: "200ms" })], [{}])).message, /failed: .*(Greeting|Timeout)/);
});

Deno.test("a percent sign in a password that spells no character is refused with the fix", async () => {
  await assert.rejects(run([email({ port: 1 }, { smtp: "smtp://ada:100%dead@127.0.0.1:1" })], []), /write "%" as %25/);
});

Deno.test("a reply is blamed on the session, on the message, or on either", () => {
  const cases = [
    ["MAIL FROM", "530 5.7.0 Must issue a STARTTLS command first", "session"],
    ["RCPT TO", "530 5.7.57 Client not authenticated to send mail", "session"],
    ["DATA", "421 4.3.2 Shutting down", "session"],
    ["RCPT TO", "550 5.7.11 Encryption required", "session"],
    ["RCPT TO", "554 5.7.1 <a@example.com>: Relay access denied", "either"],
    ["RCPT TO", "550 relay not permitted", "either"],
    ["RCPT TO", "554 5.7.1 Service unavailable; Client host [192.0.2.1] blocked", "either"],
    ["RCPT TO", "553 5.7.1 <shop@example.com>: Sender address rejected: not logged in", "either"],
    ["DATA", "550 5.4.5 Daily user sending limit exceeded", "either"],
    ["MAIL FROM", "550 no", "either"],
    ["MAIL FROM", "552 5.3.4 Message size exceeds fixed limit", "message"],
    ["RCPT TO", "550 5.1.1 <relay-denied@example.com>: User unknown in relay recipient table", "message"],
    ["RCPT TO", "552 5.2.2 Mailbox quota exceeded", "message"],
    ["DATA", "552 5.7.0 This message was blocked because of its attachment", "message"],
  ];
  for (const [command, response, expected] of cases) {
    const code = command === "DATA" ? "EMESSAGE" : "EENVELOPE";
    assert.equal(blameFor({ code, command, response, responseCode: parseInt(response) }), expected, response);
  }
});

Deno.test("under serve, mails wait while the server demands a sign-in, and go out in order afterwards", async () => {
  let reply = 530;
  await using smtp = await mailServer({ refuse: () => reply });
  const steps = [{ kind: "sink", ...email(smtp, { subject: "${n}" }) }];
  await using served = await serving({ "flow.yaml": JSON.stringify({ triggers: [{ type: "manual" }], steps }) });
  for (const n of [1, 2, 3]) await served.submit("flow", [{ n }]);
  await served.hasLogged(/530 no; see `smtp.user`/);
  reply = 0;
  await eventually(() => assert.deepEqual(smtp.mails.map((mail) => header(mail, "Subject")), ["1", "2", "3"]));
});
