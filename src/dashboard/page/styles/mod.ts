import inter from "@fontsource-variable/inter/files/inter-latin-wght-normal.woff2" with { type: "bytes" };
import base from "./base.css" with { type: "text" };
import charts from "./charts.css" with { type: "text" };
import parts from "./parts.css" with { type: "text" };
import shell from "./shell.css" with { type: "text" };
import views from "./views.css" with { type: "text" };

/** Made from the script's own data, so that the page's policy needs to allow no source of styles or fonts. */
export function applyStyles(): void {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync([base, parts, shell, charts, views].join("\n"));
  document.adoptedStyleSheets = [sheet];
  document.fonts.add(new FontFace("Inter", inter, { weight: "100 900" }));
}
