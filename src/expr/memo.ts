export { memoized } from "../core/memo.ts";
