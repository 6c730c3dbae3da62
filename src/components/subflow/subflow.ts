import { opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";

export default defineStep({
  kind: "control",
  type: "subflow",
  main: "flow",
  summary: "Sends records through the steps of another flow.",
  details: "The other flow has no source or sink of its own. Its steps become steps of this flow, with ids such as " +
    "`clean/trim`. They take this step's `on_error`, `errors_to`, `retry` and `timeout` unless they have their own.",
  example: `{ type: subflow, vars: { least: 18 }, flow: [{ type: filter, where: "age >= \${least}" }] }`,
  options: {
    flow: opt.flow("A flow file, or a list of steps."),
    vars: opt.mapping(opt.value(), "Values for the vars of that flow.").optional(),
  },
  // The loader inlines the subflow's steps between two of these, which only pass records through.
  isStateless: true,
  create: () => ({ apply: (batch) => batch }),
});
