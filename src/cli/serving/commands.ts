import { command, type CommandGroup, param, required } from "../command.ts";

const DATA = param.text("DIR", "The data folder; by default, .sohara beside the first flow", { completes: "folder" });

export const SERVE = {
  name: "serve",
  summary: "Keep flows running on their triggers",
  arguments: { flows: required(param.list("FLOW", "Name flow files, or folders of them", { completes: "file" })) },
  flags: {
    host: param.text("HOST", "Where http triggers listen unless they say; by default, 127.0.0.1"),
    port: param.integer("PORT", "Their port unless they say; by default, 9527"),
    admin: param.text("ADDR", "Where the admin API listens, or off; by default, 127.0.0.1:9528"),
    data: DATA,
    var: param.pairs("NAME=VALUE", "Override a var of the flows that have it"),
  },
  examples: ["serve flows/"],
};

export const SERVING: CommandGroup = {
  title: "Serve flows",
  commands: [command(SERVE, () => import("./serve.ts"))],
};
