import assert from "node:assert/strict";
import { isCredential, isCredentialInRequest } from "../../src/data/credentials.ts";
import { show } from "../../src/data/json_write.ts";
import { maskCredentials, maskValue, unmask } from "../../src/data/masking.ts";
import { masker } from "../../src/data/secrets.ts";
import { fromPlain, toPlain } from "../../src/data/value.ts";

const mask = masker([]), shown = (plain) => toPlain(maskValue(fromPlain(plain), mask));
const edited = (original, change) => {
  const value = fromPlain(original), seen = maskValue(value, mask), edit = toPlain(seen);
  return toPlain(unmask(fromPlain(change(edit) ?? edit), value, seen));
};

Deno.test("a name is a credential's by its last words, in any spelling", () => {
  const credentials = `token access_token refreshToken idToken ACCESSTOKEN access_tokens client_secret secrets password
    DB_PASSWORD password2 password_hash newPassword passwd pass smtp_pass apikey APIKey X-Api-Key api_keys private_key
    aws_secret_access_key Authorization set-cookie jwt auth auth_header bearer credentials credentials.user`;
  const ordinary =
    `key keys keyword customer_key client_key public_key primary_key author authority authorized total_tokens
    tokens maxTokens cost_per_token token_type token_url token_count next_page_token secretary secret_name passenger
    boarding_pass passed password_changed_at session_id signature client_id cookie_consent oauth_provider monkey`;
  assert.deepEqual(credentials.split(/\s+/).filter((name) => !isCredential(name) || !isCredentialInRequest(name)), []);
  assert.deepEqual(ordinary.split(/\s+/).filter(isCredential), []);
});

Deno.test("credentials are masked at any depth, with their copies, and all else is left", () => {
  const token = "t0123456789abcdef";
  assert.deepEqual(
    shown({
      key: "k",
      login: [{ token, password: 1234, secret: false, api_key: null, user: "admin" }],
      credentials: { user: "admin", more: ["x"] },
      authorization: { amount: 5, token: "abc" },
      headers: [{ name: "Authorization", value: "Basic eA==" }, { name: "Accept", value: "*/*" }],
      copy: `Bearer ${token}`,
      url: "https://example.com/?page=2&access_token=other&key=k",
      body: JSON.stringify({ refresh_token: 'a"b', inner: JSON.stringify({ password: "p", n: "1" }) }),
    }),
    {
      key: "k",
      login: [{ token: "***", password: "***", secret: false, api_key: null, user: "admin" }],
      credentials: { user: "***", more: ["***"] },
      authorization: { amount: 5, token: "***" },
      headers: [{ name: "Authorization", value: "***" }, { name: "Accept", value: "*/*" }],
      copy: "Bearer ***",
      url: "https://example.com/?page=2&access_token=***&key=k",
      body: JSON.stringify({ refresh_token: "***", inner: JSON.stringify({ password: "***", n: "1" }) }),
    },
  );
});

Deno.test("no part of a credential is left in a message, wherever that cuts it short", () => {
  for (let padding = 0; padding < 90; padding++) {
    const token = "Z".repeat(120), record = fromPlain({ pad: "x".repeat(padding), token });
    const message = `${show(token)} is not a number, in ${show(record)}`;
    assert.doesNotMatch(mask(maskCredentials(message, record, {})), /Z/);
    // What `errors_to` gets has the message beside the record.
    assert.doesNotMatch(JSON.stringify(shown({ error: message, record: toPlain(record) })), /Z/);
  }
  assert.equal(shown({ error: 'admin is "admin"', password: "admin" }).error, "admin is ***");
  for (const text of ["token == 'x'", "token==x", '{"token": "${env:T}"}', "?token=${token}"]) {
    assert.equal(mask(text), text);
  }
});

Deno.test("an edit keeps what it leaves masked, and is refused where a mask stands for nothing certain", () => {
  const users = [{ id: 1, token: "one" }, { id: 2, token: "two" }], original = { n: 1, password: "p", users };
  assert.deepEqual(edited(original, (edit) => void (edit.n = 2)), { ...original, n: 2 });
  assert.deepEqual(edited(original, (edit) => void (edit.password = "new")), { ...original, password: "new" });
  assert.deepEqual(edited(users, (edit) => edit.slice(1)), users.slice(1));
  assert.deepEqual(edited(users, (edit) => edit.reverse()), users.toReversed());
  assert.deepEqual(edited(users, (edit) => void (edit[1].id = 3)), [users[0], { id: 3, token: "two" }]);
  assert.deepEqual(edited({ rating: "*" }, () => ({ rating: "***" })), { rating: "***" });
  const unclear = [
    [original, () => ({ renamed: "***" })],
    [original, () => ({ password: "***x" })],
    [users, () => [{ id: 3, token: "***" }]],
    [{ secrets: ["a", "b"] }, () => ({ secrets: ["***"] })],
  ];
  for (const [value, change] of unclear) assert.throws(() => edited(value, change), /where a secret was hidden/);
});
