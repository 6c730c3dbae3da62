export type { Page, Paging } from "../util/page.ts";

export type Json = null | boolean | number | string | Json[] | { [name: string]: Json };
export type JsonSchema = Record<string, unknown>;

/** The body of every reply with a status of 400 or more. */
export interface Problem {
  error: string;
}

/** With neither, every step of every flow is meant. */
export interface Where {
  flow?: string;
  step?: string;
}
