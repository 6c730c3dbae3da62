import { reply, server } from "./support.ts";

export const SECRET = "s3cr+t /=";

/**
 * A token endpoint at /token as RFC 6749 describes it, and behind it an API that `answer`s holders of the latest token.
 * It rotates refresh tokens, and revokes the grant if one comes twice. `state` may be changed at any time.
 */
export function oauthServer(answer = (_request, _state) => ({}), given = {}) {
  const state = { way: "basic", life: 3600, issued: 0, valid: undefined, refresh: "refresh-0", ...given };
  const refuse = (error, status = 400) => Response.json({ error }, { status });
  const isClient = ({ headers }, form) => {
    const pair = state.way === "body"
      ? [form.client_id, form.client_secret]
      : atob(headers.authorization?.slice(6) ?? "").split(":");
    const decoded = state.way === "basic" ? pair.map((text) => new URLSearchParams(`x=${text}`).get("x")) : pair;
    return decoded.join() === `shop,${SECRET}`;
  };
  const issue = async (request) => {
    const form = request.form = Object.fromEntries(new URLSearchParams(request.body));
    const instead = await state.onToken?.(request);
    if (instead) return instead;
    if (!isClient(request, form)) return refuse("invalid_client", 401);
    const refreshes = form.grant_type === "refresh_token";
    if (refreshes && form.refresh_token !== state.refresh) {
      state.refresh = state.valid = undefined;
      return refuse("invalid_grant");
    }
    state.valid = `access-${++state.issued}`;
    if (refreshes) state.refresh = `refresh-${state.issued}`;
    const refresh_token = refreshes ? state.refresh : undefined;
    const grant = { access_token: state.valid, token_type: "bearer", expires_in: state.life, refresh_token };
    await state.onIssued?.();
    return grant;
  };
  const api = server((request) => {
    if (request.path === "/token") return issue(request);
    return request.headers.authorization === `Bearer ${state.valid}` ? answer(request, state) : reply("expired", 401);
  });
  return Object.assign(api, {
    state,
    auth: (more = {}) => ({
      oauth2: { token_url: `${api.url}/token`, client_id: "shop", client_secret: SECRET, ...more },
    }),
    asked: () => api.requests.filter(({ path }) => path === "/token"),
    called: () => api.requests.filter(({ path }) => path !== "/token"),
  });
}
