import type { ModelInfo, NetworkSummary, Precision, Range } from "./answers.js";
import { KINDS } from "./core.js";
import { Document } from "./document.js";
import type { Integer } from "./json.js";
import { Plan } from "./plan.js";

export interface PlanOptions {
  /** For every axis. One for `item_count` makes a plan for ragged batches, and `total_size` may bound them. */
  ranges: Readonly<Record<string, Range>>;
  /** Bounds by axis, or by a product such as "height*width". By default, the product of all, doubling. */
  buckets?: Readonly<Record<string, readonly Integer[]>> | undefined;
  precision?: Precision | undefined;
  /** Makes a plan for streams along this axis, whose range is then that of a chunk. */
  stream?: string | undefined;
}

/** An ONNX model, folded and fused as it would run. Weights in other files are not needed. */
export class Model extends Document {
  readonly kind = "model";

  /** In f32, or in the precision of a saved session, which is the default below too. */
  summary(): NetworkSummary {
    return this.ask({ query: "summary" });
  }

  /** What `anyshape info --json` prints: shapes as formulas, the rules on sizes in words, and the variants. */
  info(options: { precision?: Precision | undefined } = {}): ModelInfo {
    return this.ask({ query: "info", precision: options.precision });
  }

  /** Ranges to start from: 64 to 1,024 and a batch of 1, or as near as the model's rules allow. */
  ranges(): Record<string, Range> {
    return this.ask({ query: "ranges" });
  }

  /** A plan without timings, which gives shapes, groups and the cost model's choices at any size. */
  plan(options: PlanOptions): Plan {
    const { ranges, buckets, precision, stream } = options;
    return this.derive(
      Plan,
      KINDS.plan,
      this.name,
      this.askText({ query: "plan", ranges, buckets, precision, stream }),
    );
  }
}
