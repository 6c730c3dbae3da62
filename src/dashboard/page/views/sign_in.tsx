import type { VNode } from "preact";
import { setToken, wasRefused } from "../client.ts";
import { Field, textIn } from "../parts/dialog.tsx";
import { Brand, Failure } from "../parts/layout.tsx";

export function SignIn(): VNode {
  function onSubmit(event: SubmitEvent) {
    event.preventDefault();
    setToken(textIn(new FormData(event.target as HTMLFormElement), "token"));
  }
  return (
    <main class="solo narrow">
      <Brand />
      <form class="card stack padded" onSubmit={onSubmit}>
        <h1>Sign in</h1>
        <Field
          label="Admin token"
          hint="Or open the link that `sohara serve` printed. Unless the server was given a token, it is in `server/token` in the data folder."
        >
          <input
            name="token"
            type="password"
            required
            pattern="[ -~]+"
            autocomplete="current-password"
            ref={(input) => input?.focus()}
          />
        </Field>
        <Failure message={wasRefused.value ? "The server refused that token." : undefined} />
        <button type="submit" class="primary">Sign in</button>
      </form>
    </main>
  );
}
