// A worker for Node.js, whose function scoring.yaml calls. In this folder, in either order:
//
//   sohara serve .
//   node score.mjs
import process from "node:process";
import { connect } from "sohara/worker";

const worker = connect({ name: "scorer" });

worker.function("score", {
  description: "Says how risky an order is, from 0 to 1.",
  input: { type: "object", required: ["amount"], properties: { amount: { type: "number" } } },
}, (order) => {
  if (order.amount < 0) throw new Error("the amount is negative");
  return { ...order, risk: Math.min(Number(order.amount) / 1000, 1) };
});

for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => worker.close());
