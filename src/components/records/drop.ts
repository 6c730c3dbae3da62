import { mapPart } from "./map_part.ts";

export default mapPart("drop", {
  type: "drop",
  summary: "Removes fields.",
  example: "drop: [email, phone]",
});
