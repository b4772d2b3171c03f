export type * from "./answers.js";
export { type Anyshape, type Data, type Kind, load, type Opened } from "./anyshape.js";
export { AnyshapeError, type ErrorDetails } from "./error.js";
export type { Grouping } from "./grouping.js";
export { type Integer, type JsonValue, stringify } from "./json.js";
export type { Model, PlanOptions } from "./model.js";
export type {
  CheckOptions,
  DeviceOption,
  ExplainOptions,
  OutlineOptions,
  Plan,
  SizesGiven,
  VariantOption,
} from "./plan.js";
export type { AdviseOptions, ScoreOptions, Trace, TraceOptions } from "./trace.js";
export type { UpdatePlan } from "./update-plan.js";
