import { mapPart } from "./map_part.ts";

export default mapPart("rename", {
  type: "rename",
  summary: "Gives fields new names.",
  example: "rename: { sku: product, qty: quantity }",
});
