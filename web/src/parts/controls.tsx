import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { EXAMPLES } from "../state/examples.js";
import { openLocal, type Slot } from "../state/files.js";

interface ChoiceProps<Value> {
  label: string;
  value: Value;
  options: readonly (readonly [Value, string])[];
  onChange(value: Value): void;
}

export function Choice<Value>({ label, value, options, onChange }: ChoiceProps<Value>) {
  return (
    <label class="choice">
      <span>{label}</span>
      <select
        aria-label={label}
        value={options.findIndex(([option]) => option === value)}
        onChange={({ currentTarget }) => onChange(options[currentTarget.selectedIndex]?.[0] as Value)}
      >
        {options.map(([, text], index) => (
          <option key={index} value={index}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export function OpenButton({ slot, children }: { slot?: Slot; children: ComponentChildren }) {
  const picker = useRef<HTMLInputElement>(null);
  const open = (input: HTMLInputElement) => {
    void openLocal(input.files ?? [], slot);
    // Or picking the same file again, once it is mended, would not count as a change.
    input.value = "";
  };
  return (
    <>
      <button type="button" class="primary" onClick={() => picker.current?.click()}>
        {children}
      </button>
      <input
        ref={picker}
        type="file"
        hidden
        multiple={!slot}
        onChange={(event) => open(event.currentTarget)}
      />
    </>
  );
}

export function ExampleMenu({ label, onPick }: { label: string; onPick(name: string): void }) {
  const pick = (menu: HTMLSelectElement) => {
    onPick(menu.value);
    menu.value = "";
  };
  return (
    <select class="menu" aria-label={label} onChange={(event) => pick(event.currentTarget)}>
      <option value="" hidden>
        {label}
      </option>
      {[...EXAMPLES.keys()].map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}
