/** A model that cannot run: its own nodes as a graph, beside all that anyshape lacks. */
import type { ModelNodes } from "anyshape";
import { useMemo } from "preact/hooks";
import { counted, layerName } from "../format.js";
import { modelGraph } from "../graph/model-graph.js";
import { useLayout } from "../graph/use-layout.js";
import { Card } from "../parts/card.js";
import { choices } from "../state/view.js";
import { GraphCard } from "./graph.js";
import { selectLayer } from "./layer-table.js";

interface CauseProps {
  refusal: ModelNodes["unsupported"][number];
  /** The node that is marked for it. An input or an output has none. */
  owner: number | undefined;
  selected: number | undefined;
}

function Cause({ refusal: { op, node, reason }, owner, selected }: CauseProps) {
  return (
    <li aria-current={owner !== undefined && owner === selected}>
      <strong>{op}</strong>{" "}
      {owner === undefined ? (
        node
      ) : (
        <button type="button" class="link" onClick={() => selectLayer(owner)}>
          {layerName(owner, node)}
        </button>
      )}
      <p class="note">{reason}</p>
    </li>
  );
}

function useNodes(model: ModelNodes) {
  return useMemo(() => {
    const { graph, nodes } = modelGraph(model);
    const layers = nodes.map(({ name, op, refusals }) => ({
      name,
      op,
      reason: refusals.map(({ reason }) => reason).join("\n"),
    }));
    const owners = new Map(nodes.flatMap(({ refusals }, index) => refusals.map((each) => [each, index])));
    return { graph, layers, owners };
  }, [model]);
}

export function NodesView({ model }: { model: ModelNodes }) {
  const { graph, layers, owners } = useNodes(model);
  const placed = useLayout(model, () => graph);
  const wanted = choices.filter.value.trim().toLowerCase();
  const found = useMemo(() => {
    const matches = layers.flatMap(({ name, op }, index) =>
      `${name} ${op}`.toLowerCase().includes(wanted) ? [index] : [],
    );
    return wanted ? new Set(matches) : undefined;
  }, [wanted]);
  const chosen = choices.layer.value;
  const selected = chosen !== null && chosen < layers.length ? chosen : owners.values().next().value;
  return (
    <div class="pair graph-pair">
      {layers.length > 0 && (
        <GraphCard
          graph={placed}
          layers={layers}
          shapes={undefined}
          selected={selected}
          found={found}
          caption={counted(owners.size, "unsupported node")}
          note="These are the file's nodes, as a model that cannot run has no fused layers, shapes or times."
        />
      )}
      <Card title="Unsupported" note={model.unsupported.length}>
        <ul class="causes">
          {model.unsupported.map((refusal, index) => (
            <Cause key={index} refusal={refusal} owner={owners.get(refusal)} selected={selected} />
          ))}
        </ul>
        <p class="note">
          After such a node the shapes are unknown, so later ones are checked only for their operator.
        </p>
      </Card>
    </div>
  );
}
