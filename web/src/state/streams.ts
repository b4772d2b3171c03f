/** The axes and tensors that a plan for streams has beside the model's own. */
import type { Graph, PlanSummary, Sizes } from "anyshape";

const POSITION = "stream_position";
const ENDS = "stream_ends";
export const STREAM_OFFSET = "stream_offset";

export const isStreamAxis = ({ stream }: PlanSummary, axis: string) =>
  stream !== undefined && [POSITION, STREAM_OFFSET, ENDS].includes(axis);

/** The same chunk in the middle of a stream, where most pushes are. */
export const inMidStream = ({ stream }: PlanSummary, sizes: Sizes): Sizes =>
  stream ? { ...sizes, [POSITION]: stream.warm_up, [STREAM_OFFSET]: 0, [ENDS]: 0 } : sizes;

/** The offset changes no shape and no time. */
export const withoutOffset = ({ stream }: PlanSummary, sizes: Sizes): Sizes =>
  Object.fromEntries(Object.entries(sizes).filter(([axis]) => !stream || axis !== STREAM_OFFSET));

/** Every splice reads the last input and writes the last output, and so many edges would hide the network. */
export function withoutState({ tensors, layers }: Graph): Graph {
  const states = ["input", "output"].map((port) => tensors.findLastIndex(({ kind }) => kind === port));
  const others = (list: number[]) => list.filter((tensor) => !states.includes(tensor));
  return {
    tensors,
    layers: layers.map(({ reads, writes }) => ({ reads: others(reads), writes: others(writes) })),
  };
}
