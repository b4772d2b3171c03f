/** Fields that never write over what is being typed. */
import { useLayoutEffect, useRef } from "preact/hooks";
import { changeView, choices, parseCount } from "../state/view.js";

interface SizeInputProps {
  label: string;
  size: number;
  onInput(size: number): void;
  /** The user has finished with it. */
  onSettle?(): void;
}

/** The element keeps its own text, which may be empty or half typed. Only a size from elsewhere replaces it. */
export function SizeInput({ label, size, onInput, onSettle }: SizeInputProps) {
  const field = useRef<HTMLInputElement>(null);
  const typed = useRef<number | null>(null);
  const showSize = () => {
    const input = field.current as HTMLInputElement;
    input.value = String(size);
    input.setCustomValidity("");
    typed.current = size;
  };
  useLayoutEffect(() => {
    if (size !== typed.current) {
      showSize();
    }
  }, [size]);
  const read = (input: HTMLInputElement) => {
    const count = parseCount(input.value);
    input.setCustomValidity(count === null ? "a whole number, from 0" : "");
    if (count !== null) {
      typed.current = count;
      onInput(count);
    }
  };
  return (
    <input
      ref={field}
      type="number"
      aria-label={label}
      min={0}
      onInput={({ currentTarget }) => read(currentTarget)}
      onChange={onSettle}
      onBlur={({ currentTarget }) => currentTarget.validity.valid || showSize()}
    />
  );
}

interface TextChoiceProps {
  label: string;
  /** The part of the view that holds the text. */
  name: "count" | "model" | "inputs" | "values";
  hint: string;
  isShort?: boolean;
}

export function TextChoice({ label, name, hint, isShort }: TextChoiceProps) {
  return (
    <label class="choice">
      <span>{label}</span>
      <input
        class={isShort ? "short" : "wide"}
        placeholder={hint}
        spellcheck={false}
        value={choices[name].value}
        onInput={({ currentTarget }) => changeView({ [name]: currentTarget.value })}
      />
    </label>
  );
}
