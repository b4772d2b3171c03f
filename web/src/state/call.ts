/** The sizes of the call on show and of the one before it. */
import type { Sizes } from "anyshape";
import type { PlanFile, TraceFile } from "../core/service.js";
import { isSameName } from "../format.js";
import { isItemAxis } from "./items.js";
import { changeView, choices } from "./view.js";

/** Exactly the axes of `defaults`, as a link may name others. */
function complete(given: Sizes, defaults: Sizes): Sizes {
  const sizes = new Map(Object.entries(given));
  return Object.fromEntries(Object.entries(defaults).map(([axis, size]) => [axis, sizes.get(axis) ?? size]));
}

export const callSizes = ({ start }: PlanFile) => complete(choices.sizes.value, start.sizes);
export const sizesBefore = ({ start }: PlanFile) => complete(choices.from.value, start.from);

/** The size before becomes `from`, unless the user has pinned it. */
export function moveCall(sizes: Sizes, from: Sizes, group: number | null = null): void {
  changeView({ sizes, group, listed: false, ...(!choices.pinned.value && { from }) });
}

/** For the plan's axes that vary and that the trace has no column of, the sizes of the call on show. */
export function sizesBesideTrace(plan: PlanFile, { summary }: TraceFile): Sizes {
  const columns = [...summary.columns, ...summary.skipped_columns];
  const lacking = Object.entries(plan.summary.ranges)
    .filter(([axis]) => isItemAxis(plan.summary, axis))
    .filter(([axis, { min, max }]) => min < max && !columns.some(({ name }) => isSameName(name, axis)))
    .map(([axis]) => axis);
  return Object.fromEntries(lacking.map((axis) => [axis, callSizes(plan)[axis] ?? 0]));
}
