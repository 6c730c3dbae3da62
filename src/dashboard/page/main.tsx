import { render } from "preact";
import { linkToken } from "./client.ts";
import { Shell } from "./shell.tsx";
import { applyStyles } from "./styles/mod.ts";
import { LinkedApprovalPage } from "./views/linked_approval.tsx";

applyStyles();
const root = document.body.appendChild(document.createElement("div"));
render(linkToken ? <LinkedApprovalPage token={linkToken} /> : <Shell />, root);
