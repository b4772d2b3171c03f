import type { CheckResult, GroupOfValues, Groups } from "./answers.js";
import { Document } from "./document.js";
import type { Integer } from "./json.js";

/** What a plan and a bare grouping payload have in common. */
export abstract class Grouped extends Document {
  /** Every group's representative, by the payload's rules alone. */
  groups(): Groups {
    return this.ask({ query: "groups" });
  }

  /** The group of one value for each feature. */
  groupOf(values: readonly Integer[]): GroupOfValues {
    return this.ask({ query: "groups", values });
  }

  groupById(id: Integer): GroupOfValues {
    return this.ask({ query: "groups", group_id: id });
  }
}

/** A grouping payload: bare, or as `meta` beside `axis_names` and `axis_static_values`. */
export class Grouping extends Grouped {
  readonly kind = "grouping";

  check(): CheckResult {
    return this.ask({ query: "check" });
  }
}
