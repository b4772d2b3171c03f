import type { Advice, Histogram, Score, Sizes, TraceSummary } from "./answers.js";
import { Document } from "./document.js";
import type { Integer } from "./json.js";
import type { SizesGiven } from "./plan.js";

export interface TraceOptions {
  /** For factors of a product that the trace has no column of. */
  sizes?: SizesGiven | undefined;
}

export interface ScoreOptions extends TraceOptions {
  /** The top of the plan's ranges, where the open bucket is timed. Without it, twice the last bound counts. */
  largest?: Integer | undefined;
}

export interface AdviseOptions extends TraceOptions {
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
  histogram(axis: string, maxBins?: number, options: TraceOptions = {}): Histogram {
    return this.ask({ query: "histogram", axis, max_bins: maxBins, sizes: options.sizes });
  }

  /** Up to 1,024 rows at random, with the summary's columns. The same seed gives the same rows. */
  draw(count: number, seed = 0): Sizes[] {
    return this.ask({ query: "draw", count, seed });
  }

  /** How well these bounds suit the trace. */
  score(axis: string, bounds: readonly Integer[], options: ScoreOptions = {}): Score {
    return this.ask({ query: "score", axis, bounds, sizes: options.sizes, largest: options.largest });
  }

  /** The bounds that put the calls nearest to their representatives. */
  advise(options: AdviseOptions = {}): Advice {
    return this.ask({ query: "advise", axes: options.axes, buckets: options.buckets, sizes: options.sizes });
  }
}
