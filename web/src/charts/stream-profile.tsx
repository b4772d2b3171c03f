/** From a stream's first layer to its last: how far each looks back and ahead, and the state that it keeps. */
import type { LayerOutline, LayerSummary } from "anyshape";
import { byteSize, counted } from "../format.js";
import { colourAt } from "./chart.js";

const LABEL_PX = 16;
const BARS_PX = 30;
const BAND_PX = LABEL_PX + BARS_PX + 6;

type Layer = Pick<LayerSummary, "look_back" | "look_ahead"> & Pick<LayerOutline, "state_bytes">;

/** Infinite if there is no bound, and null for a layer that is not streamed. */
export const lookBackOf = ({ look_back, look_ahead }: Layer) =>
  look_ahead === undefined ? null : (look_back ?? Number.POSITIVE_INFINITY);

const columns = (count: number) => counted(count, "column");
const BANDS: [name: string, valueOf: (layer: Layer) => number, show: (value: number) => string][] = [
  ["Look-back", (layer) => lookBackOf(layer) ?? 0, columns],
  ["Look-ahead", (layer) => layer.look_ahead ?? 0, columns],
  ["State", (layer) => layer.state_bytes ?? 0, byteSize],
];

interface BandProps {
  name: string;
  values: readonly number[];
  show(value: number): string;
  width: number;
  fill: string;
}

/** One path for all the bars, on whole pixels. Those without a bound are grey, and of full height. */
function Band({ name, values, show, width, fill }: BandProps) {
  const top = values.filter(Number.isFinite).reduce((most, value) => Math.max(most, value), 0);
  const edgeOf = (index: number) => Math.round((index * width) / values.length);
  const outline = (heightOf: (value: number) => number) =>
    values.reduce((path, value, index) => {
      const [left, right] = [edgeOf(index), Math.max(edgeOf(index + 1), edgeOf(index) + 1)];
      const height = Math.ceil(BARS_PX * heightOf(value));
      return height > 0 ? `${path}M${left} 0v${-height}H${right - Number(right - left > 5)}V0z` : path;
    }, "");
  const unbounded = values.every(Number.isFinite) ? "" : ", and without bound where grey";
  return (
    <g transform={`translate(0 ${LABEL_PX + BARS_PX})`}>
      <text class="soft" y={-BARS_PX - 5}>
        {top > 0 || unbounded ? `${name}: up to ${show(top)}${unbounded}` : `${name}: none`}
      </text>
      <line class="rule" x2={width} y1={0.5} y2={0.5} />
      <path d={outline((value) => (Number.isFinite(value) ? value / (top || 1) : 0))} style={{ fill }} />
      <path class="loser" d={outline((value) => Number(!Number.isFinite(value)))} />
    </g>
  );
}

interface StreamProfileProps {
  width: number;
  layers: readonly Layer[];
  selected: number | undefined;
  onSelect(layer: number): void;
}

export function StreamProfile({ width, layers, selected, onSelect }: StreamProfileProps) {
  const height = BANDS.length * BAND_PX;
  const stepPx = width / layers.length;
  const pick = ({ clientX, currentTarget }: MouseEvent) => {
    const x = clientX - (currentTarget as Element).getBoundingClientRect().left;
    onSelect(Math.min(Math.floor(x / stepPx), layers.length - 1));
  };
  return (
    <svg
      class="pointer"
      width={width}
      height={height}
      role="img"
      aria-label="Each layer's look-back, look-ahead and state"
      onPointerDown={pick}
    >
      {BANDS.map(([name, valueIn, show], index) => (
        <g key={name} transform={`translate(0 ${index * BAND_PX})`}>
          <Band name={name} values={layers.map(valueIn)} show={show} width={width} fill={colourAt(index)} />
          {selected !== undefined && (
            <rect class="chosen" x={selected * stepPx} y={LABEL_PX} width={stepPx} height={BARS_PX} rx={1} />
          )}
        </g>
      ))}
    </svg>
  );
}
