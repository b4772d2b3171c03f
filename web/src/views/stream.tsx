/** What a plan for streams says of the whole network, and of each layer. */
import type { Stream } from "anyshape";
import { Chart } from "../charts/chart.js";
import { lookBackOf, StreamProfile } from "../charts/stream-profile.js";
import { byteSize, counted, NONE, whole } from "../format.js";
import type { Column } from "../parts/table.js";
import { changeView } from "../state/view.js";
import type { Layers, Row } from "./layer-table.js";

function showColumns(count: number | null | undefined): string {
  if (count === null || count === undefined) {
    return NONE;
  }
  return Number.isFinite(count) ? whole(count) : "no bound";
}

export const STREAM_COLUMNS: Column<Row>[] = [
  {
    key: "look_back",
    title: "Back",
    width: 72,
    numeric: true,
    value: lookBackOf,
    show: (row) => showColumns(lookBackOf(row)),
  },
  {
    key: "look_ahead",
    title: "Ahead",
    width: 60,
    numeric: true,
    value: (row) => row.look_ahead ?? null,
    show: (row) => showColumns(row.look_ahead),
  },
  {
    key: "state_bytes",
    title: "State",
    width: 72,
    numeric: true,
    value: (row) => row.state_bytes || null,
    show: (row) => (row.state_bytes ? byteSize(row.state_bytes) : NONE),
  },
];

export function describeStreamed(row: Row): string {
  const context = `looks back ${showColumns(lookBackOf(row))}, ahead ${showColumns(row.look_ahead)}`;
  const state = row.state_bytes ? `; keeps ${byteSize(row.state_bytes)}` : "";
  return row.look_ahead === undefined ? "" : context + state;
}

function describeOutput({ name, ratio, look_back, look_ahead }: Stream["outputs"][number]): string {
  const back = look_back === undefined ? "without bound" : whole(look_back);
  const pace = `${counted(ratio[0], "column")} for every ${whole(ratio[1])}`;
  return `The output “${name}” has ${pace}, and looks ahead ${whole(look_ahead)} and back ${back}.`;
}

export function StreamChart({ stream, layers }: { stream: Stream; layers: Layers }) {
  const { all, selected, explanation } = layers;
  const draw = (width: number) => (
    <StreamProfile
      width={width}
      layers={all}
      selected={selected?.index}
      onSelect={(layer) => changeView({ layer })}
    />
  );
  return (
    <Chart title="Stream" note={`by layer, in columns of the input`} draw={draw}>
      <p class="note">
        {stream.outputs.map(describeOutput).join(" ")} Each stream has a state of{" "}
        {byteSize(explanation.state_bytes ?? 0)}.
      </p>
    </Chart>
  );
}
