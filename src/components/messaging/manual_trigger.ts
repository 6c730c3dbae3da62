import { defineTrigger } from "../../contracts/trigger.ts";

export default defineTrigger({
  type: "manual",
  worker: { name: "core", summary: "Takes what people send.", isEssential: true },
  summary: "Fires on what `sohara send` or the admin API hands it.",
  example: "{ id: by_hand, type: manual }",
  options: {},
  spreads: true,
  payload: { description: "What was sent." },
});
