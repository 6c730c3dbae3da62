import { createHash } from "node:crypto";

interface Page {
  html: Uint8Array<ArrayBuffer>;
  headers: Record<string, string>;
}

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><rect width="24" height="24" rx="6" ` +
  `fill="#5753e0"/><path d="M17 7h-7a2.5 2.5 0 0 0 0 5h4a2.5 2.5 0 0 1 0 5H7" fill="none" stroke="#fff" ` +
  `stroke-width="2.2" stroke-linecap="round"/></svg>`;

let page: Promise<Page> | undefined;

/** The dashboard, which at a signed link shows that approval alone. It holds no data, and is made at first use. */
export async function pageResponse(status: 200 | 401): Promise<Response> {
  page ??= makePage().catch((error) => {
    page = undefined;
    throw error;
  });
  const { html, headers } = await page;
  return new Response(html, { status, headers: { ...headers, ...status === 401 && { "WWW-Authenticate": "Bearer" } } });
}

async function makePage(): Promise<Page> {
  const script = await (await import("./script.ts")).pageScript();
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Sohara</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<body>
<noscript>This page needs JavaScript.</noscript>
<script type="module">${script}</script>`;
  const policy = [
    "default-src 'none'",
    `script-src 'sha256-${createHash("sha256").update(script).digest("base64")}'`,
    "connect-src 'self'",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ];
  const headers = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": policy.join("; "),
    "Cache-Control": "no-store",
    // The address of an approval's page is a credential.
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
  };
  return { html: new TextEncoder().encode(html), headers };
}
