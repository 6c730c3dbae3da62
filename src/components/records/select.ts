import { mapPart } from "./map_part.ts";

export default mapPart("project", {
  type: "select",
  summary: "Keeps only some fields, in the order given.",
  example: "select: [id, name, user.email]",
});
