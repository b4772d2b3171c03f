/** The bucket map, and the group that is open in it. */
import type { Coverage, Feature, GroupState } from "anyshape";
import { useMemo } from "preact/hooks";
import { BucketMap, bucketName, coveredCalls, neighbour } from "../charts/bucket-map.js";
import { Chart } from "../charts/chart.js";
import { PALETTES, speedup } from "../charts/map-colours.js";
import { useAnswer } from "../core/use-answer.js";
import { assignments, counted, layerName, NONE, time, whole } from "../format.js";
import { describeFault, FaultNote } from "../parts/card.js";
import { Choice } from "../parts/controls.js";
import { type Column, indexWidth, Table } from "../parts/table.js";
import { moveCall, sizesBesideTrace } from "../state/call.js";
import { files } from "../state/files.js";
import { inMidStream } from "../state/streams.js";
import { type Colouring, changeView, choices } from "../state/view.js";
import { CandidatesPanel } from "./candidates.js";
import type { CallViewProps } from "./layers.js";
import { deviceIndex } from "./plan-bar.js";

const COLOURING_NAMES: [Colouring, string][] = [
  ["winner", "Winner"],
  ["cudnn", "Speed against cuDNN"],
  ["time", "Time"],
];

function columnsOf(count: number, coverage: Coverage | undefined, hasCudnn: boolean): Column<GroupState>[] {
  const timeColumn = (key: "us" | "cudnn_us", title: string): Column<GroupState> => ({
    key,
    title,
    width: 84,
    numeric: true,
    value: (group) => group[key],
    show: (group) => time(group[key]),
  });
  const calls = (group: GroupState) => (coverage ? coveredCalls(coverage, group.group_id) : null);
  const outside = (group: GroupState) => coverage?.group_outside_calls[group.group_id] ?? null;
  const ratio = (group: GroupState) => speedup(group)?.toFixed(2).concat("×") ?? NONE;
  return [
    { key: "group", title: "#", width: indexWidth(count), numeric: true, value: (group) => group.group_id },
    { key: "bucket", title: "Bucket", width: 220, value: (group) => group.label },
    {
      key: "state",
      title: "State",
      width: 120,
      value: (group) => `${group.state}${group.open ? ", open" : ""}`,
    },
    { key: "winner", title: "Winner", width: 200, value: (group) => group.winner?.label ?? null },
    timeColumn("us", "Time"),
    ...(hasCudnn
      ? [
          timeColumn("cudnn_us", "cuDNN"),
          { key: "speedup", title: "Speed-up", width: 84, numeric: true, value: speedup, show: ratio },
        ]
      : []),
    ...(coverage ? [{ key: "calls", title: "Calls", width: 68, numeric: true, value: calls }] : []),
    ...(coverage?.outside_calls
      ? [{ key: "outside_calls", title: "Not covered", width: 92, numeric: true, value: outside }]
      : []),
  ];
}

interface SlicesProps {
  features: readonly Feature[];
  groups: readonly GroupState[];
  selected: GroupState;
  onSelect(group: GroupState): void;
}

/** A menu for each feature that the map has no direction for. */
function Slices({ features, groups, selected, onSelect }: SlicesProps) {
  return features.map((feature, index) =>
    index < 2 ? null : (
      <Choice
        key={index}
        label={`Slice of ${feature.name}`}
        value={selected.bucket_indices[index] ?? 0}
        options={[...feature.bounds, null].map((_, bucket) => [bucket, bucketName(feature, bucket)] as const)}
        onChange={(bucket) => onSelect(neighbour(groups, selected, index, bucket) ?? selected)}
      />
    ),
  );
}

function describeCoverage({ calls, outside_calls, open_calls }: Coverage): string {
  return `Of the trace's ${counted(calls, "call")}, ${whole(outside_calls)} are outside the ranges and ${whole(open_calls)} in an open bucket.`;
}

export function GroupsView({ plan, call: { explanation, work }, layer }: CallViewProps) {
  const { features, layers } = plan.summary;
  const colour = choices.colour.value;
  const group = choices.group.value;
  const { trace } = files.value;
  const map = useAnswer("groupMap", [plan.id, deviceIndex(plan), plan.variant, layer]);
  const beside = trace ? sizesBesideTrace(plan, trace) : {};
  const covered = useAnswer("coverage", trace && [plan.id, trace.id, beside]);
  const coverage = covered.fault ? undefined : covered.value;
  const groups = map.value ?? [];
  const palette = useMemo(() => PALETTES[colour](groups), [map.value, colour]);
  const layerMenu = useMemo(() => {
    const options = [
      [null, "All layers"] as const,
      ...layers.map(({ name }, index) => [index, layerName(index, name)] as const),
    ];
    return (
      <Choice
        label="Layer"
        value={layer ?? null}
        options={options}
        onChange={(index) => changeView({ layer: index })}
      />
    );
  }, [layer]);
  const selected = groups[group ?? -1] ?? groups[explanation.group_id];
  if (!selected) {
    return <FaultNote fault={map.fault} />;
  }

  // The call moves into the group, where a size can.
  const select = ({ group_id, samples: [sizes] }: GroupState) => {
    if (sizes && (group_id !== explanation.group_id || !explanation.in_ranges)) {
      moveCall(inMidStream(plan.summary, sizes), explanation.sizes, group_id);
    } else {
      changeView({ group: group_id });
    }
  };
  const shared = { groups, selected, onSelect: select };
  const tools = (
    <>
      <Slices features={features} {...shared} />
      {layers.length > 1 && layerMenu}
      <Choice
        label="Colour"
        value={colour}
        options={COLOURING_NAMES}
        onChange={(chosen) => changeView({ colour: chosen })}
      />
    </>
  );
  const scope = layer === undefined ? "all layers" : layerName(layer, layers[layer]?.name);
  const hasCudnn = groups.some(speedup);
  const notes = [
    colour === "winner" &&
      layer === undefined &&
      layers.length > 1 &&
      "A group's winner is that of its slowest layer.",
    colour === "cudnn" &&
      !hasCudnn &&
      "No group has times of cuDNN. It competes for single convolutions, with tune --cudnn.",
    coverage && describeCoverage(coverage),
    coverage &&
      plan.summary.ragged &&
      "A call is the neighbouring rows with one value in a column named call, or else as many as the plan allows.",
    coverage &&
      Object.keys(beside).length > 0 &&
      `It lacks a column, so all count as this call's ${assignments(beside)}.`,
    covered.fault && `The trace is not shown: ${describeFault(covered.fault)}`,
  ];
  return (
    <>
      <Chart
        title="Bucket map"
        note={scope}
        tools={tools}
        draw={(width) => (
          <BucketMap width={width} summary={plan.summary} palette={palette} coverage={coverage} {...shared} />
        )}
      >
        <p class="note">{notes.filter(Boolean).join(" ")}</p>
      </Chart>
      {work && <CandidatesPanel plan={plan} work={work} explanation={explanation} />}
      <Table
        title="Groups"
        note={scope}
        context={{ layer: scope }}
        columns={columnsOf(groups.length, coverage, hasCudnn)}
        rows={groups}
        selected={selected}
        onSelect={select}
      />
    </>
  );
}
