import type { CheckResult, ResolvedUpdates } from "./answers.js";
import { Document } from "./document.js";
import type { JsonValue } from "./json.js";

/** An update plan: a bare list of entries, or as `plan` beside `records` and `inputs`. */
export class UpdatePlan extends Document {
  readonly kind = "update_plan";

  check(): CheckResult {
    return this.ask({ query: "check" });
  }

  /** With these inputs, or else with those in the file. */
  resolve(inputs?: readonly JsonValue[]): ResolvedUpdates {
    return this.ask({ query: "updates", inputs });
  }
}
