import type { Advice, Histogram, Score, TraceSummary } from "./answers.js";
import { Document } from "./document.js";
import type { Integer } from "./json.js";

export interface AdviseOptions {
  /** Each is bucketed on its own. By default, every column. */
  axes?: readonly string[] | undefined;
  /** The most for each axis; 8 by default. */
  buckets?: number | undefined;
}

/** The sizes of real calls. An axis is a column's name, or a product such as "height*width". */
export class Trace extends Document {
  readonly kind = "trace";

  summary(): TraceSummary {
    return this.ask({ query: "summary" });
  }

  /** A bin for each distinct size, unless there are more than `maxBins` (2048 by default). */
  histogram(axis: string, maxBins?: number): Histogram {
    return this.ask({ query: "histogram", axis, max_bins: maxBins });
  }

  /** How well these bounds suit the trace. */
  score(axis: string, bounds: readonly Integer[]): Score {
    return this.ask({ query: "score", axis, bounds });
  }

  /** The bounds that put the calls nearest to their representatives. */
  advise(options: AdviseOptions = {}): Advice {
    return this.ask({ query: "advise", axes: options.axes, buckets: options.buckets });
  }
}
