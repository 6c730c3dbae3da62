import { AsyncLocalStorage } from "node:async_hooks";
import type { Caused } from "../protocol/mod.ts";

/** What led to the call that is running. Its requests carry that on, which joins traces and ends endless chains. */
export const cause: AsyncLocalStorage<Caused> = new AsyncLocalStorage();
