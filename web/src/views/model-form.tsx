/** An ONNX model says nothing of ranges or precision, so the user does. */
import type { Precision } from "anyshape";
import { Card } from "../parts/card.js";
import { files, replanModel } from "../state/files.js";

const PRECISIONS: Precision[] = ["f32", "tf32", "f16", "bf16"];

export function ModelForm({ modelId }: { modelId: number }) {
  const { plan } = files.value;
  if (!plan) {
    return null;
  }
  const axes = Object.entries(plan.summary.ranges);
  const apply = (event: SubmitEvent) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const rangeAt = (index: number) => ({
      min: Number(form.get(`min${index}`)),
      max: Number(form.get(`max${index}`)),
    });
    const ranges = Object.fromEntries(axes.map(([axis], index) => [axis, rangeAt(index)]));
    void replanModel(plan, modelId, { ranges, precision: form.get("precision") as Precision });
  };
  return (
    <Card title="Ranges" note="a model does not state them">
      <form class="ranges" onSubmit={apply}>
        {axes.map(([axis, { min, max }], index) => (
          <div key={axis}>
            <span>{axis}</span>
            <input
              type="number"
              required
              min={0}
              name={`min${index}`}
              aria-label={`Least ${axis}`}
              defaultValue={min}
            />
            <input
              type="number"
              required
              min={0}
              name={`max${index}`}
              aria-label={`Most ${axis}`}
              defaultValue={max}
            />
          </div>
        ))}
        <div>
          <span>precision</span>
          <select name="precision" aria-label="Precision">
            {PRECISIONS.map((precision) => (
              <option key={precision} selected={precision === plan.summary.precision}>
                {precision}
              </option>
            ))}
          </select>
          <button type="submit">Apply</button>
        </div>
      </form>
    </Card>
  );
}
